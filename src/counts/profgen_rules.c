/* SPDX-License-Identifier: MIT
 * The two sets of rules: whet's own, and those that give llvm-profgen's output byte for byte. */
#include "counts/profgen_rules.h"

const struct profgen_rules profgen_own_rules = {0};

const struct profgen_rules profgen_llvm_rules = {
    .merges_events = true,
    .ignores_periods = true,
    .allows_unknown_pid = true,
    .counts_wrong_paths = true,
    .drops_frameless_samples = true,
    .trusts_late_stacks = true,
    .mixes_inlined_siblings = true,
    .exceeds_depth_for_calls = true,
    .keeps_raw_discriminators = true,
    .counts_loops_as_calls = true,
    .keeps_line_zero = true,
    .omits_binary_mark = true,
};
