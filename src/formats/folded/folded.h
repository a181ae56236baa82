/* SPDX-License-Identifier: MIT
 * Folded stacks, the input of FlameGraph: lines of "root;caller;leaf COUNT". */
#pragma once

#include "formats/formats.h"

/* The events of a file with two weights on each line. */
#define FOLDED_BEFORE "before"
#define FOLDED_AFTER "after"

/* The writer starts with this comment if names end in numbers, which could pass for weights. */
#define FOLDED_ONE_COLUMN "# Each line has one weight."

/* Writes one line for each distinct stack, sorted bytewise. Marks that were read are kept. */
bool folded_write(const struct write_request *request, struct output *out, whet_error *err);
