/* SPDX-License-Identifier: MIT
 * What became of the samples on their way into counts. */
#pragma once

#include "counts/counts.h"

struct sample_tally {
    uint64_t samples;

    /* A sample that was used is in one of these two. */
    uint64_t with_branches, without_branches;
    /* A sample that was left out is in one of these five. */
    uint64_t elsewhere, in_other_build, of_other_events, within_instructions;
    uint64_t in_prologue; /* Only under the rule `drops_frameless_samples`. */

    uint64_t with_stacks; /* Samples with branches and a usable stack, if contexts are wanted. */
    uint64_t plain_in_counts; /* Samples without branches that came from counts files. */
    uint64_t ranges;
    uint64_t impossible_ranges; /* Ranges that the binary's code cannot run straight through. */
};

static inline bool sample_tally_has_many_impossible(const struct sample_tally *tally)
{
    return percent_of(tally->impossible_ranges, tally->ranges) >= (double)COUNTS_NOTABLE_PERCENT;
}
