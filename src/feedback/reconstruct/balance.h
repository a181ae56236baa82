/* SPDX-License-Identifier: MIT
 * Finds counts for a graph's blocks and edges that a run could have given, and that contradict the
 * evidence least. */
#pragma once

#include "feedback/reconstruct/flow.h"
#include "feedback/reconstruct/graph.h"

/* A claim that a block ran `count` times, with the cost of each run less and each run more. */
struct evidence {
    uint32_t block;
    int32_t cost_of_less, cost_of_more;
    uint64_t count;
};

typedef VEC(struct evidence) evidence_list;

/* For qsort(): by block, then by count. */
int evidence_compare(const void *left, const void *right);

/* The counts of one copy of a function. Zeroed, it has none. */
struct balance {
    VEC(uint64_t) blocks, edges;
    flow_arcs arcs; /* Private. */
};

/* Replaces the counts, and reorders the evidence. Where the evidence leaves a branch open, it goes
 * each way equally often if there were counts before, which must be of the same graph. */
bool balance_solve(struct balance *balance, const struct graph *graph, evidence_list *evidence,
                   whet_error *err);

/* Samples may see a loop, but not its one entry. This adds a single run of the function for each
 * such loop, since a compiler takes a function that is never entered for cold. */
bool balance_connect(struct balance *balance, const struct graph *graph, whet_error *err);

void balance_free(struct balance *balance);
