/* SPDX-License-Identifier: MIT
 * Estimates the period of each side of a comparison: how much one sample weighs.
 *
 * Suppose that a function goes from 30,000,000 to 40,000,000. With a period of 10,000,000 that is
 * 3 samples against 4, which is chance. With a period of 1,000 it is a real change. A recording
 * counts its samples, but folded stacks have only weights, which may be counts, nanoseconds,
 * cycles or bytes. Their period has to be inferred; noise.c says how. */
#pragma once

#include "profile/tree.h"

/* The periods of one side. They are in the integers of its weights, whatever their decimals. */
struct noise {
    bool has_counts;
    double min_period;
    /* In a stack of weight W, the period is `period` * (W / `heaviest`) ^ `growth`. The growth is
     * not 0 for waits and allocations, where heavy stacks also have larger samples. */
    double period, heaviest, growth;
    double mean_period; /* Over all stacks, weighted by their weights. */
    /* If not 0, the stacks have too many samples for chance to change a value by this factor. */
    double certain_factor;
};

/* The trees are those of tree_build_pair(). */
bool noise_estimate(struct noise noise[2], const struct selection selections[2],
                    const struct tree trees[2], whet_error *err);

/* The period by which to judge the change of one function or stack between `values`. On this side
 * it has `weight` and `samples`, and `share` of the total; 0 if weights are compared. */
double noise_period(const struct noise *noise, const double values[2], double weight,
                    double samples, double share);
