/* SPDX-License-Identifier: MIT
 * The cheapest circulation in a network: whole amounts on its arcs, with as much flowing into each
 * node as out of it. */
#pragma once

#include "base/memory.h"

#define FLOW_UNBOUNDED (INT64_MAX / 4)

struct flow_arc {
    uint32_t from, to;
    int64_t capacity; /* Only an arc whose cost is not negative may be FLOW_UNBOUNDED. */
    int32_t cost;     /* Of each unit. */
    int64_t flow;     /* The result. */
};

typedef VEC(struct flow_arc) flow_arcs;

/* Sets each arc's `flow`. Nodes are numbered from 0. The bounded capacities must add up to less
 * than FLOW_UNBOUNDED. */
bool flow_solve(flow_arcs *arcs, size_t node_count, whet_error *err);
