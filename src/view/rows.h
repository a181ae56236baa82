/* SPDX-License-Identifier: MIT
 * Adds a call tree up by function or line: the rows of a report. */
#pragma once

#include "profile/tree.h"

/* The caller of a function that starts a stack. */
#define ROWS_ROOT "[root]"

struct row {
    const struct frame *frame;  /* One of those that it sums. */
    bool inlined, called;       /* Whether any of them was inlined, and whether any was not. */
    bool interpreted, compiled; /* Likewise. */
    struct amount self, total;  /* A stack counts once in `total`, however often it recurses. */
};

/* Zeroed, it is empty. It borrows from the tree. */
struct rows {
    VEC(struct row) items;
    struct row callee; /* Of rows_of_callers(). */
    struct weight_form form;
};

/* Frames that differ only in whether they were inlined or interpreted share a row. */
bool rows_of_frames(struct rows *rows, const struct tree *tree, whet_error *err);

/* A row for each direct caller, with the callee's amounts when called from there. `name` is as
 * for callee_find(). */
bool rows_of_callers(struct rows *rows, const struct tree *tree, const char *name, whet_error *err);

/* Heaviest first, whatever the sign; ties go by the other amount, and then by name. */
void rows_sort(struct rows *rows, bool by_total);

void rows_free(struct rows *rows);
