/* SPDX-License-Identifier: MIT
 * How alike two profiles are, by the measures of llvm-profdata. Samples are the counts of lines. */
#pragma once

#include "feedback/feedback.h"

enum {
    OVERLAP_BASE,
    OVERLAP_TEST,
    OVERLAP_SIDES,
};

/* The sizes of two sets of samples, functions or lines, and how far the sets overlap. */
struct overlap_sets {
    uint64_t size[OVERLAP_SIDES];
    uint64_t unique[OVERLAP_SIDES];
    uint64_t common, either;
};

/* A function of the test profile. */
struct function_overlap {
    uint64_t rank; /* For sorting. */
    const struct feedback_function *function;
    bool matched; /* The base profile has the function too. */
    uint64_t max_count;
    struct overlap_sets samples;
    double similarity;
};

struct overlap {
    double similarity; /* From 0 to 1. */
    struct overlap_sets samples, functions, hot_functions, hot_lines;
    VEC(struct function_overlap) details; /* Heaviest in the base first. */
};

/* `hot` has each side's threshold for a hot count. `base` gains the names of `test`, and if only
 * one is hashed, the other gets hashed. `out` starts zeroed; the caller frees its `details`. */
bool feedback_overlap(struct feedback *base, struct feedback *test,
                      const uint64_t hot[OVERLAP_SIDES], struct overlap *out, whet_error *err);

static inline double overlap_share(uint64_t part, uint64_t whole)
{
    return whole ? (double)part / (double)whole : 0;
}
