/* SPDX-License-Identifier: MIT
 * The lists that a merge takes: of weighted input files, and of symbols. */
#pragma once

#include "feedback/feedback.h"

struct weighted_path {
    uint64_t weight;
    const char *path;
};

/* Zeroed, it is empty. */
struct feedback_inputs {
    VEC(struct weighted_path) items;
    struct arena arena;
};

/* Adds a file. A folder stands for the regular files below it, in order of name. */
bool inputs_add(struct feedback_inputs *inputs, const char *path, uint64_t weight, whet_error *err);

/* Adds an input that is given as "WEIGHT,PATH". */
bool inputs_add_weighted(struct feedback_inputs *inputs, whet_bytes entry, whet_error *err);

/* Adds the inputs in a file with a PATH or a WEIGHT,PATH on each line. # starts a comment line. */
bool inputs_add_listed(struct feedback_inputs *inputs, const char *path, whet_error *err);

void inputs_free(struct feedback_inputs *inputs);

/* Adds each line of a file to the symbol list. */
bool feedback_add_symbols(struct feedback *f, const char *path, whet_error *err);
