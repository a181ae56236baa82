/* SPDX-License-Identifier: MIT
 * The order of a flame graph: depth first, with each node's children sorted by their frames. It
 * does not depend on the order of the input. The boxes and the search data both follow it. */
#pragma once

#include "profile/preorder.h"
#include "view/flame/flame.h"

/* A tree's frames and nodes in drawing order. Zeroed, it is empty. */
struct flame_order {
    const struct frame **frames; /* Sorted by name first. */
    uint32_t *names; /* For each frame of the tree, its index among the distinct names. */
    struct preorder places;
};

/* `order` is to be freed also after a failure. */
bool flame_order_make(struct flame_order *order, const struct tree *tree, whet_error *err);
void flame_order_free(struct flame_order *order);

/* Writes the <metadata> elements that flame.js searches. */
void flame_search_write(const struct flame_order *order, const struct flame_run runs[2],
                        struct output *out);
