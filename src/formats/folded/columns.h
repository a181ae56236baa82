/* SPDX-License-Identifier: MIT
 * Folded stacks with two weights on each line, before and after. */
#pragma once

#include "formats/folded/sums.h"

/* Sets `*has_columns` if the number that ends the innermost name in `lines` is really a first
 * weight. Then `columns`, which start empty, get the first and second weights, and `*short_lines`
 * counts the lines that were left out for having only one weight. */
bool folded_split_columns(struct profile *profile, const struct folded_sums *lines,
                          struct folded_sums columns[2], uint64_t *short_lines, bool *has_columns,
                          whet_error *err);
