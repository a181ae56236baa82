/* SPDX-License-Identifier: MIT
 * A call tree's nodes in depth-first order. Following the links of a large tree would miss the
 * cache at every step, whereas a walk over this list can prefetch. */
#pragma once

#include "profile/tree.h"

/* Zeroed, it is empty. */
struct preorder {
    uint32_t *nodes; /* Each node is followed by those below it. The root is first. */
    uint32_t *sizes; /* For each node: how many nodes it stands for, with those below it. */
};

/* `ranks` has a number for each of the tree's frames, by which siblings are sorted. Without it,
 * they are in no particular order. Free `order` even after a failure. */
bool preorder_make(struct preorder *order, const struct tree *tree, const uint32_t *ranks,
                   whet_error *err);

static inline void preorder_free(struct preorder *order)
{
    free(order->nodes);
    free(order->sizes);
}

/* A walk calls this at each place, to prefetch the nodes and sums that are to come. */
static ALWAYS_INLINE void preorder_prefetch(const struct preorder *order, const struct tree *tree,
                                            size_t place)
{
    if (place + 2 * (size_t)PREFETCH_DISTANCE >= tree->nodes.count)
        return;
    const uint32_t *ahead = order->nodes + place + PREFETCH_DISTANCE;
    const struct tree_node *far = &tree->nodes.data[ahead[PREFETCH_DISTANCE]];
    const struct tree_sum *sum = &tree->sums.data[tree->nodes.data[*ahead].sum];
    prefetch(far);
    prefetch((const uint8_t *)(far + 1) - 1);
    prefetch(&sum->self);
    prefetch(&sum->total);
}
