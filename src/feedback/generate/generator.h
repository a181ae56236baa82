/* SPDX-License-Identifier: MIT
 * What the steps of deriving feedback share. */
#pragma once

#include "counts/executed.h"
#include "feedback/generate/context_tree.h"
#include "feedback/generate/generate.h"
#include "feedback/generate/probes.h"

struct generator {
    struct feedback *f;
    const struct counts *counts;
    struct code *code;
    struct sites *sites;
    const struct generate_options *options;
    struct executed executed;
    struct probes probes;
    struct context_tree tree;
    VEC(uint32_t) names;  /* The feedback's id for each name in `sites`. */
    VEC(bool) is_counted; /* By number, whether a function is in some range or branch. */
};

static inline uint32_t generator_scope_name(const struct generator *g, uint32_t scope)
{
    return g->names.data[sites_scope(g->sites, scope)->name];
}

/* `*is_call` tells whether the branch enters a function that has a name; `*name` is then set. */
bool generator_find_callee(struct generator *g, const struct counts_entry *branch, bool *is_call,
                           uint32_t *name, whet_error *err);

/* Raises the count of each line to at least the sum of its calls. */
void generator_cover_calls(struct feedback_body *body);

/* These fill the feedback; the two for contexts fill the tree instead. */
bool generate_from_lines(struct generator *g, whet_error *err);
bool generate_from_lines_in_contexts(struct generator *g, whet_error *err);
bool generate_from_probes(struct generator *g, whet_error *err);
bool generate_from_probes_in_contexts(struct generator *g, whet_error *err);

/* Decides which contexts of the tree the compiler should inline, and adds every other context to
 * its function's base profile. */
bool generator_preinline(struct generator *g, uint64_t cold_count, uint64_t hottest_count,
                         whet_error *err);

/* Removes the functions and lines that the compiler would match with the wrong code. */
bool generator_drop_misleading(struct generator *g, whet_error *err);
