/* SPDX-License-Identifier: MIT
 * What the tests of LLVM's feedback share. */
#pragma once

#include "support/support.h"

#define BY_LINE "-g -fdebug-info-for-profiling"
#define BY_FLOW BY_LINE " -mllvm -enable-fs-discriminator"
#define BY_PROBE "-g -fpseudo-probe-for-profiling -fno-unique-internal-linkage-names"

/* llvm-profgen's flags for each context as it was counted. */
#define RAW_CONTEXTS "--csspgo-preinliner=0 --gen-cs-nested-profile=0 --csprof-merge-cold-context=0"

/* Builds sources without libc as NAME, unless that exists. Then NAME.txt gets all its branches as
 * one sample, and NAME.16.txt the same in samples of 16. */
void trace_freestanding(const char *name, const char *architecture, const char *flags_and_sources);

/* The same for feedback_known.c. */
void trace_known(const char *name, const char *architecture, const char *flags);

/* Runs llvm-profgen into ./model.out, and whet under that name into ./ours.out. */
void run_both_profgens(const char *binary, const char *script, const char *flags);

/* The same, and fails unless they are equal. */
void check_as_llvm_profgen(const char *binary, const char *script, const char *flags);

/* What `whet profgen --to llvm-text` prints. */
PRINTF(1) char *profgen_text(const char *format, ...);

/* In percent, by llvm-profdata. */
double profile_similarity(const char *first, const char *second);
