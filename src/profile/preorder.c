/* SPDX-License-Identifier: MIT
 * A node's place is its parent's, plus one, plus the sizes of the subtrees to its left. Parents
 * come before their children, so a few passes over the nodes find all places. */
#include "profile/preorder.h"

#include "base/sort.h"

struct ranked_node {
    uint64_t rank, node;
};

/* Sets each `left`, and sums the sizes of each node's children in `used`, which starts zeroed. */
static bool measure_siblings(const struct tree *tree, const uint32_t *ranks, const uint32_t *sizes,
                             uint32_t *left, uint32_t *used, whet_error *err)
{
    const struct tree_node *nodes = tree->nodes.data;
    AUTO_FREE VEC(struct ranked_node) ranked = {0};
    for (uint32_t node = 1; node < tree->nodes.count; node++) {
        uint32_t parent = nodes[node].parent;
        if (sizes[parent] == sizes[node] + 1)
            continue;
        if (!ranks) {
            left[node] = used[parent];
            used[parent] += sizes[node];
            continue;
        }
        if (!vec_reserve(&ranked, 1, err))
            return false;
        ranked.data[ranked.count].rank = ranks[nodes[node].frame];
        ranked.data[ranked.count++].node = node;
    }
    if (!sort_by_key(ranked.data, ranked.count, sizeof *ranked.data, err))
        return false;
    for (size_t i = 0; i < ranked.count; i++) {
        uint64_t node = ranked.data[i].node;
        left[node] = used[nodes[node].parent];
        used[nodes[node].parent] += sizes[node];
    }
    return true;
}

bool preorder_make(struct preorder *order, const struct tree *tree, const uint32_t *ranks,
                   whet_error *err)
{
    const struct tree_node *nodes = tree->nodes.data;
    uint32_t count = (uint32_t)tree->nodes.count;
    AUTO_FREE uint32_t *places = heap_new_dense(uint32_t, count, err);
    if (!places || !(order->nodes = heap_new_dense(uint32_t, count, err)) ||
        !(order->sizes = heap_new_dense(uint32_t, count, err)))
        return false;
    for (uint32_t node = 0; node < count; node++)
        order->sizes[node] = 1;
    for (uint32_t node = count; node-- > 1;)
        order->sizes[nodes[node].parent] += order->sizes[node];
    if (!measure_siblings(tree, ranks, order->sizes, places, order->nodes, err))
        return false;
    order->nodes[0] = 0;
    for (uint32_t node = 1; node < count; node++)
        order->nodes[places[node] += places[nodes[node].parent] + 1] = node;
    return true;
}
