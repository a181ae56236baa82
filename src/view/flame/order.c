/* SPDX-License-Identifier: MIT
 * Orders all nodes with one counting sort, instead of a sort for the children of each node. */
#include "view/flame/order.h"

/* The nodes other than the root, in the order of their frames; for free(). */
static uint32_t *sort_nodes(const struct flame_order *order, const struct tree *tree,
                            whet_error *err)
{
    AUTO_FREE uint32_t *starts = heap_new(uint32_t, tree->frames.count, err);
    uint32_t *sorted = starts ? heap_new(uint32_t, tree->nodes.count, err) : NULL;
    if (!sorted)
        return NULL;
    for (size_t node = 1; node < tree->nodes.count; node++)
        starts[tree->nodes.data[node].frame]++;
    for (uint32_t rank = 0, before = 0; rank < tree->frames.count; rank++) {
        uint32_t *start = &starts[order->frames[rank] - tree->frames.data], count = *start;
        *start = before;
        before += count;
    }
    for (uint32_t node = 1; node < tree->nodes.count; node++)
        sorted[starts[tree->nodes.data[node].frame]++] = node;
    return sorted;
}

/* A node's place is its parent's, plus one, plus the sizes of the subtrees to its left. */
static bool place_nodes(struct flame_order *order, const struct tree *tree, whet_error *err)
{
    const struct tree_node *nodes = tree->nodes.data;
    uint32_t count = (uint32_t)tree->nodes.count;
    AUTO_FREE uint32_t *sorted = sort_nodes(order, tree, err);
    AUTO_FREE struct {
        uint32_t place;       /* First the node's descendants, then its place after its parent's. */
        uint32_t descendants; /* Those under the children that have been placed. */
    } *work = sorted ? heap_allocate(count, sizeof *work, err) : NULL;
    if (!work || !(order->places = heap_new(struct flame_place, count, err)))
        return false;
    for (size_t node = count - 1; node > 0; node--)
        work[nodes[node].parent].place += work[node].place + 1;
    for (size_t i = 0; i + 1 < count; i++) {
        uint32_t node = sorted[i], size = work[node].place + 1;
        work[node].place = work[nodes[node].parent].descendants + 1;
        work[nodes[node].parent].descendants += size;
    }
    work[0].place = 0;
    order->places[0].end = count;
    for (uint32_t node = 1; node < count; node++) {
        uint32_t parent = work[nodes[node].parent].place, place = work[node].place += parent;
        order->places[place] = (struct flame_place){.node = node,
                                                    .depth = order->places[parent].depth + 1,
                                                    .end = place + work[node].descendants + 1};
    }
    return true;
}

bool flame_order_make(struct flame_order *order, const struct tree *tree, whet_error *err)
{
    if (!(order->frames = tree_sort_frames(tree, compare_frame_pointers, err)) ||
        !(order->names = heap_new(uint32_t, tree->frames.count, err)))
        return false;
    for (uint32_t i = 1, name = 0; i < tree->frames.count; i++) {
        name += !bytes_equal(order->frames[i - 1]->name, order->frames[i]->name);
        order->names[order->frames[i] - tree->frames.data] = name;
    }
    return place_nodes(order, tree, err);
}

void flame_order_free(struct flame_order *order)
{
    free((void *)order->frames);
    free(order->names);
    free(order->places);
}
