/* SPDX-License-Identifier: MIT
 * The graphs of GCC's instrumentation. The notes have their edges, but places only by line. So the
 * marks come from the dump of the pass that adds counters (branch_prob() in gcc/profile.cc). */
#pragma once

#include "feedback/gcov/gcov.h"
#include "feedback/reconstruct/graph.h"

/* What the profile must say of a function, for GCC to accept its counts. */
struct dumped_function {
    const struct gcov_graph *notes; /* Its arcs are the graph's edges, in order. */
    uint32_t site_count;            /* Of indirect calls. */
    uint32_t statement_count;       /* Of all statements whose values GCC counts. */
};

typedef VEC(struct dumped_function) dumped_functions;

/* Adds one item to each list for each function of an object whose name is in `wanted`. */
bool gcc_dump_read(whet_bytes dump, const struct gcov_notes *notes, const struct strings *wanted,
                   dumped_functions *functions, graph_list *graphs, whet_error *err);
