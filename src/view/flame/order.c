/* SPDX-License-Identifier: MIT
 * Sorts a tree's frames, and its nodes by those. */
#include "view/flame/order.h"

bool flame_order_make(struct flame_order *order, const struct tree *tree, whet_error *err)
{
    AUTO_FREE uint32_t *ranks = heap_new(uint32_t, tree->frames.count, err);
    if (!ranks || !(order->frames = tree_sort_frames(tree, err)) ||
        !(order->names = heap_new(uint32_t, tree->frames.count, err)))
        return false;
    for (uint32_t i = 1, name = 0; i < tree->frames.count; i++) {
        name += !bytes_equal(order->frames[i - 1]->name, order->frames[i]->name);
        order->names[order->frames[i] - tree->frames.data] = name;
        ranks[order->frames[i] - tree->frames.data] = i;
    }
    return preorder_make(&order->places, tree, ranks, err);
}

void flame_order_free(struct flame_order *order)
{
    free((void *)order->frames);
    free(order->names);
    preorder_free(&order->places);
}
