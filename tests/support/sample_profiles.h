/* SPDX-License-Identifier: MIT
 * Random profiles in LLVM's text format, and comparisons with llvm-profdata. */
#pragma once

#include "support/support.h"

enum sample_profile_kind {
    PROFILE_PLAIN = 0,
    PROFILE_PROBES = 1,
    PROFILE_CONTEXTS = 2,
    PROFILE_ATTRIBUTES = 4,
    PROFILE_KINDS = 8, /* The three above combine into every number below this. */
    PROFILE_VTABLES = 8,
};

/* Entries come in no order, and some repeat. Profiles of different seeds share names and sites. */
void write_sample_profile(const char *path, unsigned kind, size_t functions, uint64_t seed);

/* Fails unless `whet profdata` and `llvm-profdata`, given these arguments and --sample, print the
 * same. The arguments may end in a pipeline. Returns what they print. */
PRINTF(2) char *check_like_llvm(const char *subcommand, const char *format, ...);

/* Runs `whet profdata`, which must fail with status 1, print nothing, and say `message`. */
void check_profdata_fails(const char *arguments, const char *message);
