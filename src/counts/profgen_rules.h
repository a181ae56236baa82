/* SPDX-License-Identifier: MIT
 * Each way in which whet counts differently from llvm-profgen 22, and can imitate it on request.
 * A member is true for llvm-profgen's behaviour, so a zeroed struct holds whet's own rules. */
#pragma once

#include <stdbool.h>

struct profgen_rules {
    /* Reading samples. */
    bool merges_events;      /* Adds up all events, instead of choosing one kind per recording. */
    bool ignores_periods;    /* Counts each sample once, instead of weighing it by its period. */
    bool allows_unknown_pid; /* Input without process ids passes a filter by process. */
    bool counts_wrong_paths; /* Keeps the branches that the processor only speculated. */
    /* If the leaf is in a prologue or epilogue, drops the whole sample and not just its stack. */
    bool drops_frameless_samples;
    /* Uses a call stack whose leaf is in another function than the newest branch's target. */
    bool trusts_late_stacks;

    /* Making contexts by line. */
    bool mixes_inlined_siblings;  /* Does not split a range between two callees of one site. */
    bool exceeds_depth_for_calls; /* A callee's entry count may have one caller over the limit. */
    /* Stores a callee's entry count and size under the call's undecoded discriminator. */
    bool keeps_raw_discriminators;

    /* Writing. */
    bool counts_loops_as_calls; /* A jump back to a function's first instruction is a call. */
    bool keeps_line_zero;       /* Keeps code of line 0, whose offset wraps to near 65535. */
    bool omits_binary_mark;     /* A counts file does not say which binary it is for. */
};

extern const struct profgen_rules profgen_own_rules, profgen_llvm_rules;
