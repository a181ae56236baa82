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

/* Each fills `g->f`, except that the two "in_contexts" functions fill `g->tree`. */
bool generate_from_lines(struct generator *g, whet_error *err);
bool generate_from_lines_in_contexts(struct generator *g, whet_error *err);
bool generate_from_probes(struct generator *g, whet_error *err);
bool generate_from_probes_in_contexts(struct generator *g, whet_error *err);

/* Decides which contexts of the tree the compiler should inline, and adds every other context to
 * its function's base profile. */
bool generator_preinline(struct generator *g, const struct feedback_summary *summary,
                         whet_error *err);

/* Removes the functions and lines that the compiler would match with the wrong code. */
bool generator_drop_misleading(struct generator *g, whet_error *err);

/* Recovers the frames that tail calls leave out of a stack, where the sampled branches allow only
 * one path. Zeroed, it knows of no call. */
struct tail_calls {
    struct code *code;
    /* Each entry leads from an instruction's address to the number of a function. */
    struct counts_table calls, jumps;
    VEC(struct tail_route) routes;
    struct table route_index;
};

typedef VEC(uint64_t) address_list;

bool tail_calls_learn(struct tail_calls *tails, struct code *code,
                      const struct counts_table *branches, whet_error *err);

/* Appends the tail calls that must lie between the call at `call` and the code at `address`. */
bool tail_calls_fill(struct tail_calls *tails, uint64_t call, uint64_t address, address_list *out,
                     whet_error *err);

void tail_calls_free(struct tail_calls *tails);

/* The bytes of code that each function has in the profiled binary, on its own and wherever it was
 * inlined. Only functions that were hit are measured. Zeroed, it is empty. */
struct sizes {
    struct counts paths; /* Only its frames are used, to intern the paths. */
    VEC(struct path_size) of_path;
};

bool sizes_measure(struct sizes *sizes, const struct generator *g, whet_error *err);

/* The size of the copy of a node's function that shares the most callers with the node, or else of
 * any copy. As in llvm-profgen, a function seen only as a caller gets another function's size. */
uint64_t sizes_find(const struct sizes *sizes, const struct context_tree *tree, uint32_t node);

void sizes_free(struct sizes *sizes);

/* Fills `order` with all of the feedback's names, callers first, as the compiler visits functions
 * when it inlines. Calls with a count of `cold_count` or less are ignored. Among mutually recursive
 * functions, the hottest calls decide. */
bool call_order_find(const struct context_tree *tree, const struct feedback *f, uint64_t cold_count,
                     uint32_t *order, whet_error *err);
