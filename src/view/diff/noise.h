/* SPDX-License-Identifier: MIT
 * How much one sample weighs, which is what sampling noise follows from.
 *
 * A recording says so. Folded stacks do not: their weights may be counts, nanoseconds, cycles or
 * bytes. Then it is inferred from the weights themselves, and from how much the stacks differ
 * between the two sides, most of which a change to a program leaves alone. */
#pragma once

#include "profile/tree.h"

/* Of one side. Weights are its integers, whatever their decimals. */
struct noise {
    bool has_counts;
    double least_step; /* No sample weighs less. */
    /* A sample of a stack of weight W weighs `step` times (W / `heaviest`) to the `growth`. Waits
     * and allocations make a stack heavy by their size as well as by their number. */
    double step, heaviest, growth;
    double overall_step; /* The mean over all stacks, by weight. */
    /* If not 0, the stacks have too many samples for chance to change a value by this factor. */
    double certain_factor;
};

/* The trees are those of tree_build_pair(). */
bool noise_estimate(struct noise noise[2], const struct selection sides[2],
                    const struct tree trees[2], whet_error *err);

/* For a part of the profile. `samples` matters only if the side has counts. */
double noise_step(const struct noise *noise, double weight, double samples);

/* The noise to judge a change between two values by. An estimate from stacks that all changed is
 * too high, so it is not allowed to explain a very large change. */
struct noise noise_for_change(const struct noise *noise, double before, double after);
