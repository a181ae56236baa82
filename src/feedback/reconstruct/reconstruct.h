/* SPDX-License-Identifier: MIT
 * Reconstructs, from samples, the counts that a compiler's instrumentation would have given.
 * Compilers make better code from those than from their own sample profiles.
 *
 * It takes the graphs that the compiler prints while it builds with instrumentation. That program
 * is never run. Functions without samples are left out, so they are compiled as usual. */
#pragma once

#include "base/output.h"
#include "feedback/reconstruct/places.h"

struct reconstruction {
    size_t functions;
    double matched; /* The share of the sampled code that the graphs have a place for. */
};

/* Both fail with WHET_NOT_FOUND if the folder has no graph of a sampled function. */

/* `graphs` is a folder of LLVM's modules as text. Writes an indexed profile. */
bool reconstruct_for_llvm(const struct place_counts *places, const char *graphs, struct output *out,
                          struct reconstruction *result, whet_error *err);

#define RECONSTRUCT_DUMP_SUFFIX ".dump"

/* At any depth in the folder `graphs`, each object has NAME.gcno, and NAME.dump from
 * -fdump-ipa-profile-lineno-blocks-details. Writes NAME.gcda beside them. */
bool reconstruct_for_gcc(const struct place_counts *places, const char *graphs,
                         struct reconstruction *result, whet_error *err);
