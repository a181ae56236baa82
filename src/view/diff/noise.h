/* SPDX-License-Identifier: MIT
 * Estimates the period of each side of a comparison: how much one sample weighs.
 *
 * Suppose that a function goes from 30,000,000 to 40,000,000. With a period of 10,000,000 that is
 * 3 samples against 4, which is chance. With a period of 1,000 it is a real change. A recording
 * counts its samples, but folded stacks have only weights, which may be counts, nanoseconds,
 * cycles or bytes. Their period has to be inferred; noise.c says how. */
#pragma once

#include "profile/tree.h"

/* One side's estimated periods, in the same scaled integers as its weights (see weight.h). */
struct noise {
    bool has_counts;
    double min_period;
    /* In a stack of weight W, the period is `period` * (W / `heaviest`) ^ `growth`. The growth is
     * not 0 for waits and allocations, where heavy stacks also have larger samples. */
    double period, heaviest, growth;
    double mean_period; /* Over all stacks, weighted by their weights. */
    /* If not 0, a value that changes by this factor or more is judged by `min_period` alone. */
    double certain_factor;
};

/* The trees are those of tree_build_pair(). */
bool noise_estimate(struct noise noise[2], const struct selection selections[2],
                    const struct tree trees[2], whet_error *err);

/* The period for judging a function or stack that went from `values[0]` to `values[1]`. On this
 * side it has `weight`, `samples` and `share` of the total. An absolute diff passes share 0. */
double noise_period(const struct noise *noise, const double values[2], double weight,
                    double samples, double share);
