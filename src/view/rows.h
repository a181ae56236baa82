/* SPDX-License-Identifier: MIT
 * Adds a call tree up by function or by line, into the rows of `report` and `diff`. */
#pragma once

#include "profile/tree.h"

/* The sum of the frames that differ only in whether they were inlined or interpreted. */
struct row {
    const struct frame *frame;  /* Any one of those frames. */
    bool inlined, called;       /* Whether any frame was inlined, and whether any was not. */
    bool interpreted, compiled; /* Whether any frame was interpreted, and whether any was not. */
    struct amount self, total;  /* A stack counts once in `total`, however often it recurses. */
};

/* The rows of one table, which borrow from the tree. Zeroed, it is empty. */
struct rows {
    VEC(struct row) items; /* In the order of frame_compare(), and then the row "[root]". */
    struct row callee;
};

/* Makes a row for each function or line of the tree, even if the row stays empty. With a `callee`,
 * each row is a caller, and holds what the callee spent when called directly from it; "[root]" has
 * the stacks that start with the callee. Free `rows` even after a failure. */
bool rows_add_up(struct rows *rows, const struct tree *tree, const struct frame *callee,
                 whet_error *err);

static inline bool row_is_empty(const struct row *row)
{
    return !row->total.samples && !row->total.weight;
}

static inline void rows_free(struct rows *rows)
{
    vec_free(&rows->items);
}
