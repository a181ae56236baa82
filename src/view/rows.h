/* SPDX-License-Identifier: MIT
 * Adds a call tree up by function or by line, into the rows of `report` and `diff`. */
#pragma once

#include "profile/tree.h"

/* The sum of the frames that differ only in whether they were inlined or interpreted. */
struct row {
    const struct frame *frame;  /* Any one of those frames. */
    uint32_t group;             /* In a tree from tree_build_groups(). */
    bool inlined, called;       /* Whether any frame was inlined, and whether any was not. */
    bool interpreted, compiled; /* Whether any frame was interpreted, and whether any was not. */
    struct amount self, total;  /* A stack counts once in `total`, however often it recurses. */
};

static inline void row_add_kind(struct row *row, bool inlined, bool interpreted)
{
    row->inlined |= inlined;
    row->called |= !inlined;
    row->interpreted |= interpreted;
    row->compiled |= !interpreted;
}

static inline void row_add_frame(struct row *row, const struct frame *frame)
{
    row_add_kind(row, frame->inlined, frame->kind == FRAME_INTERPRETED);
}

static inline bool row_is_empty(const struct row *row)
{
    return !row->total.samples && !row->total.weight;
}

enum relation {
    RELATION_NONE,
    /* Each row holds what the subject spent when called directly from it. "[root]" has the stacks
     * that start with the subject. */
    RELATION_CALLERS,
    /* Each row holds what it spent when called directly from the subject. "[self]" has the stacks
     * that end in the subject. */
    RELATION_CALLEES,
};

/* Which rows to make. Zeroed, there is one for each function or line of the tree. */
struct rows_request {
    enum relation relation;
    const struct frame *subject;
    bool has_groups; /* The tree is from tree_build_groups(), and each group gets its own rows. */
};

/* The rows of one table, which borrow from the tree. Zeroed, it is empty. */
struct rows {
    /* Without groups: in the order of frame_compare(), empty ones too, and then one more. */
    VEC(struct row) items;
    struct row subject;
};

/* Free `rows` even after a failure. */
bool rows_add_up(struct rows *rows, const struct tree *tree, struct rows_request request,
                 whet_error *err);

static inline void rows_free(struct rows *rows)
{
    vec_free(&rows->items);
}

/* For each frame of the tree, to free(): a number that it shares with the others of its row. The
 * numbers follow the order of frame_compare(). */
uint32_t *rows_number_frames(const struct tree *tree, whet_error *err);
