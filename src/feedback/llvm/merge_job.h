/* SPDX-License-Identifier: MIT
 * The job of merging profile files: sums them, and changes the shape of the sum. */
#pragma once

#include "feedback/llvm/file.h"
#include "feedback/reshape.h"

struct weighted_path {
    uint64_t weight;
    const char *path;
};

/* The files to merge. Zeroed, it is empty. */
struct feedback_inputs {
    VEC(struct weighted_path) items;
    struct arena arena;
};

/* Adds a file. A folder stands for the regular files below it, in order of name. */
bool inputs_add(struct feedback_inputs *inputs, whet_bytes name, uint64_t weight, whet_error *err);

/* Adds an input that is given as "WEIGHT,PATH". */
bool inputs_add_weighted(struct feedback_inputs *inputs, whet_bytes entry, whet_error *err);

/* Adds the inputs in a file with a PATH or a WEIGHT,PATH on each line. # starts a comment line. */
bool inputs_add_listed(struct feedback_inputs *inputs, const char *path, whet_error *err);

void inputs_free(struct feedback_inputs *inputs);

/* Adds each line of a file to the symbol list. */
bool feedback_add_symbols(struct feedback *f, const char *path, whet_error *err);

enum merge_layout {
    LAYOUT_UNCHANGED,
    LAYOUT_NEST, /* As feedback_nest(), with `duplicate`. */
    LAYOUT_FLAT, /* As feedback_flatten(). */
};

struct merge_options {
    bool skips_unreadable;        /* With a warning. It still fails if no input can be read. */
    bool partial, flow_sensitive; /* Flags to set in the sum. */
    uint64_t symbol_cutoff;       /* How many symbols to read from each input. */
    const char *symbols;          /* A file with a symbol to add on each line, or NULL. */
    /* Regular expressions, or NULL, that a top-level function's name or context must and must not
     * match. In a hashed profile, each also matches the function that has exactly that name. */
    const char *keep, *drop;
    enum merge_layout layout;
    bool duplicate;
    struct trim_options cold;
    uint64_t cold_cutoff; /* In the summary. It sets `cold.cold_below` if that is UINT64_MAX. */
    const whet_warnings *warnings;
};

/* `*sum` starts as NULL, and is the caller's to write and to close, also after a failure. */
bool feedback_merge_files(const struct feedback_inputs *inputs, const struct merge_options *options,
                          struct feedback_file **sum, whet_error *err);
