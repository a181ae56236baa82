/* SPDX-License-Identifier: MIT
 * Folded stacks, the input of FlameGraph: lines of "root;caller;leaf COUNT". */
#pragma once

#include "base/input.h"
#include "base/output.h"
#include "profile/tree.h"

/* Adds the stacks to the event "folded". The format names no unit, so counts are taken for samples.
 * `warnings` hears which lines were dropped; an input without a stack is an error. */
bool folded_read(struct profile *profile, struct input *in, const whet_warnings *warnings,
                 whet_error *err);

/* Writes one line for each distinct stack, sorted bytewise. With `annotate`, names get the marks of
 * frame_mark(). Marks that were read are always written. */
bool folded_write(const struct selection *selection, enum tree_root root, bool annotate,
                  struct output *out, whet_error *err);
