/* SPDX-License-Identifier: MIT
 * Loads the two profiles of a comparison, from two files or from one that holds both. */
#pragma once

#include "formats/load.h"
#include "view/diff/diff.h"

enum diff_source {
    DIFF_TWO_FILES,
    DIFF_TWO_COLUMNS, /* Folded stacks with two weights on each line. */
    DIFF_MARKED_BASE, /* The result of `pprof -diff_base`. */
    DIFF_ONE_PROFILE, /* There is nothing to compare. */
};

/* Zeroed at first, and to be freed also after a failure. */
struct diff_sides {
    enum diff_source source;
    char *const *paths;
    struct profile *profiles[SIDES]; /* The second is NULL if one file holds both sides. */
    struct selection selections[SIDES];
};

/* `count` is 1 or 2. `paths` is borrowed. */
bool diff_sides_load(struct diff_sides *sides, char *const *paths, size_t count,
                     const struct load_options *options, whet_error *err);

/* Fills `selections`, with the same weight form. One side may be left empty, with a warning. */
bool diff_sides_select(struct diff_sides *sides, const struct filter *filter,
                       const whet_warnings *warnings, whet_error *err);

void diff_sides_free(struct diff_sides *sides);
