/* SPDX-License-Identifier: MIT
 * What the search of an SVG flame graph reads: every frame's whole name and exact weights, also of
 * the frames that are too narrow to draw. */
#pragma once

#include "base/output.h"
#include "profile/tree.h"

enum {
    FLAME_MAX_RUNS = 2,
};

/* A profile of which the search gives the matched share. All have the same nodes and frames. */
struct flame_run {
    const struct tree *tree; /* NULL after the last. */
    const char *label;       /* Follows the share: "matched", "before". */
};

/* The frames and nodes in an order that depends only on how they look. Zeroed, it is empty. */
struct flame_search {
    const struct frame **frames; /* Sorted by flame_compare_frames(). */
    uint32_t *names;             /* For each of the tree's frames, its place among the names. */
    uint32_t *places;            /* For each node, its place in a depth-first walk. */
    struct flame_step *walk;
};

/* The order of a box's callees, from left to right. */
int flame_compare_frames(const struct frame *a, const struct frame *b);

/* `search` is to be freed also after a failure. */
bool flame_search_prepare(struct flame_search *search, const struct tree *tree, whet_error *err);

/* Writes <metadata> elements, which flame.js decodes. */
void flame_search_write(const struct flame_search *search, const struct flame_run *runs,
                        struct output *out);

void flame_search_free(struct flame_search *search);
