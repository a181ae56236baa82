/* SPDX-License-Identifier: MIT
 * A function's control-flow graph at the point where its compiler would add counters, with the
 * source places of its instructions. By then the compiler has inlined small functions. */
#pragma once

#include "feedback/reconstruct/places.h"

#define GRAPH_NONE UINT32_MAX

struct graph_edge {
    uint32_t from, to;
    bool is_unlikely; /* An exception, or a call that does not return. */
    uint64_t count;   /* Summed over the fitted copies, as are the other counts here. */
};

/* A function that is inlined in the graph. Scope 0 is the graph's own function. */
struct graph_scope {
    uint32_t name, start_line; /* The name is in the place counts, or 0 if it is not there. */
    uint32_t caller;
    struct place call;
};

/* An instruction with a known place. */
struct graph_mark {
    uint32_t scope;
    struct place place;
    uint32_t block;
    uint32_t callee; /* The name of what a call calls, or 0. */
    uint32_t site;   /* The number of an indirect call among the graph's, or GRAPH_NONE. */
};

struct graph_target {
    uint32_t site, name; /* The name is as in struct sampled_target. */
    uint64_t count;
};

/* Block 0 is the entry. A block without edges from it leaves the function. */
struct graph {
    uint32_t block_count;
    uint32_t first_block; /* It runs once for each call: the entry, or the block after that. */
    VEC(struct graph_edge) edges;
    VEC(struct graph_scope) scopes;
    VEC(struct graph_mark) marks;
    /* The compiler does not say what it has inlined, so all marks are in scope 0. */
    bool is_flat;

    /* Set by graphs_fit(). */
    VEC(uint64_t) counts;             /* For each block. Empty if the function was not seen. */
    VEC(struct graph_target) targets; /* By site, then most called first. */
};

typedef VEC(struct graph) graph_list;

/* Finds the counts that best explain the place counts and that the graphs' edges allow. Several
 * graphs may be of one function, as when its header is compiled twice. Sets `*matched` to the share
 * of the sampled runs whose place some graph has. */
bool graphs_fit(graph_list *graphs, const struct place_counts *places, double *matched,
                whet_error *err);

/* Leaves one target for each site and name, in the order that `targets` promises. */
void graph_sum_targets(struct graph *graph);

void graph_free(struct graph *graph);
void graphs_free(graph_list *graphs);
