/* SPDX-License-Identifier: MIT
 * Resolves the calling contexts that samples had into contexts that a compiler can use. */
#pragma once

#include "counts/profgen_rules.h"
#include "counts/sites.h"

struct context_limits {
    size_t longest_cycle; /* Cycles of up to this many calls are kept only once. */
    size_t most_callers;
};

enum {
    CONTEXT_MOST_CALLERS = 900, /* So that a context can be written as nested calls. */
};

/* Keeps one round of each recursive cycle, shortest cycles first, and then only the innermost
 * callers. Frames are compared without their `caller`. */
void context_shorten(counts_path *callers, struct context_limits limits);

/* Keeps each context's frames since the last one in other code, and shortens it to `limits`. If
 * `sites` is NULL, frames stay addresses. Otherwise sites_find() must have run: frames get names,
 * inlined calls become frames too, ranges are split between inlined calls, and code without a
 * source line counts under COUNTS_ROOT. */
bool counts_resolve_contexts(struct counts *counts, struct sites *sites,
                             struct context_limits limits, const struct profgen_rules *rules,
                             whet_error *err);
