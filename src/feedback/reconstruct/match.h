/* SPDX-License-Identifier: MIT
 * Ties sampled counts to the marks of a graph, and finds the counts of blocks that follow. */
#pragma once

#include "feedback/reconstruct/balance.h"

#define MOST_COUNT (UINT64_C(1) << 40) /* Keeps all sums far from overflow. */

/* What a mark's count comes from. The other sources are the kinds of places. */
enum {
    FROM_INLINED_CALL = PLACE_MERGED_CALL + 1,
};

/* Runs that belong to one of the marks from `first` to before `end`. */
struct match {
    uint32_t first, end;
    uint32_t source;
    bool is_loose;   /* It is only for marks that no exact match is for. */
    uint32_t callee; /* Merged calls are only for calls of this. */
    uint64_t count;
};

typedef VEC(struct match) match_list;

/* The marks at a place of a sampled scope, which stands for the graph's `scope`. There may be none.
 */
struct match match_find_marks(const struct graph *graph, uint32_t scope,
                              const struct sampled_scope *sampled, struct place place);

/* The scope that the graph has inlined at a call, or GRAPH_NONE. A `name` of 0 stands for any. */
uint32_t match_find_inlined(const struct graph *graph, uint32_t scope,
                            const struct sampled_scope *caller, struct place call, uint32_t name);

/* The two functions above need this done first. It keeps one mark for each place in a block. */
void match_sort_marks(struct graph *graph);

/* The costs of contradicting a count from that source. */
struct evidence match_weights(uint32_t source);

/* Finds the counts of one copy of a function, and reorders the matches. `entered` is what is known
 * of the number of its calls, unless its count is 0. */
bool match_solve(const struct graph *graph, match_list *matches, struct evidence entered,
                 struct balance *balance, whet_error *err);
