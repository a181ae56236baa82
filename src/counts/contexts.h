/* SPDX-License-Identifier: MIT
 * Makes the contexts that samples had into those that a compiler can use. */
#pragma once

#include "counts/profgen_rules.h"
#include "counts/sites.h"

struct context_limits {
    size_t longest_cycle; /* Of calls that are kept once however often they repeat. */
    size_t most_callers;
};

enum {
    CONTEXT_MOST_CALLERS = 900, /* So that a context can be written as nested calls. */
};

/* Keeps one round of each recursion, the shortest first, and then the innermost callers. Frames are
 * compared without their `caller`. */
void context_shorten(counts_path *callers, struct context_limits limits);

/* A context starts after its last frame in other code. With `sites`, which must know every function
 * that was hit, frames are named and inlined calls become frames too; ranges are split between
 * those, and code without a source counts under the root. */
bool counts_resolve_contexts(struct counts *counts, struct sites *sites,
                             struct context_limits limits, const struct profgen_rules *rules,
                             whet_error *err);
