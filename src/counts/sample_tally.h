/* SPDX-License-Identifier: MIT
 * What became of the samples on their way into counts. */
#pragma once

#include <stdint.h>

struct sample_tally {
    uint64_t samples;
    /* Each sample is one of these. */
    uint64_t with_branches, without_branches;
    uint64_t elsewhere, in_other_build, of_other_events, within_instructions;
    uint64_t in_prologue; /* Only llvm-profgen's rules leave those out. */

    uint64_t with_stacks;     /* Of those with branches, if contexts are wanted. */
    uint64_t plain_in_counts; /* Samples without branches that counts files had. */
    uint64_t ranges, impossible_ranges;
};
