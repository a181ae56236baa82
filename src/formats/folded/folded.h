/* SPDX-License-Identifier: MIT
 * Folded stacks, the input of FlameGraph: lines of "root;caller;leaf COUNT". */
#pragma once

#include "base/input.h"
#include "base/output.h"
#include "formats/load.h"
#include "profile/tree.h"

/* The events of a file with two weights on each line. */
#define FOLDED_BEFORE "before"
#define FOLDED_AFTER "after"

/* A comment that is written where names end in numbers, which could pass for first weights. */
#define FOLDED_ONE_COLUMN "# Each line has one weight."

/* Adds the stacks to the event "folded". The format names no unit, so weights are shown as samples.
 * The warnings say which lines were dropped. Text of any other kind is an error. */
bool folded_read(struct profile *profile, struct input *in, const struct load_options *options,
                 whet_error *err);

/* Writes one line for each distinct stack, sorted bytewise. With `annotate`, names get the marks of
 * frame_mark(). Marks that were read are always written. */
bool folded_write(const struct selection *selection, enum tree_root root, bool annotate,
                  struct output *out, whet_error *err);
