/* SPDX-License-Identifier: MIT
 * Self and total amounts, in one walk of the tree. */
#include "view/rows.h"

#include "base/bytes.h"
#include "view/callee.h"

#define NO_ROW UINT32_MAX

static const struct frame root_frame = {.name = {(const uint8_t *)ROWS_ROOT, sizeof ROWS_ROOT - 1}};

struct tally {
    const struct tree *tree;
    struct rows *rows;
    uint32_t *row_of_frame;
    const bool *is_callee; /* For each frame; NULL when every frame counts for its own row. */
    uint32_t *open;        /* For each row, how many nodes above the walk count for it. */
    uint32_t open_callees;
};

static int compare_frames(const void *a, const void *b)
{
    return frame_compare(*(const struct frame *const *)a, *(const struct frame *const *)b);
}

/* The last row is that of the root. */
static bool make_rows(struct tally *t, whet_error *err)
{
    const struct frame *frames = t->tree->frames.data;
    size_t count = t->tree->frames.count;
    AUTO_FREE const struct frame **sorted = heap_new(const struct frame *, count, err);
    if (!sorted)
        return false;
    for (size_t i = 0; i < count; i++)
        sorted[i] = &frames[i];
    qsort((void *)sorted, count, sizeof *sorted, compare_frames);
    for (size_t i = 0; i < count; i++) {
        bool fresh = i == 0 || frame_compare(sorted[i - 1], sorted[i]) != 0;
        if (fresh && !vec_push(&t->rows->items, err, (struct row){.frame = sorted[i]}))
            return false;
        t->row_of_frame[sorted[i] - frames] = (uint32_t)t->rows->items.count - 1;
    }
    return vec_push(&t->rows->items, err, (struct row){.frame = &root_frame});
}

static const struct frame *frame_of(const struct tally *t, uint32_t node)
{
    return node ? &t->tree->frames.data[t->tree->nodes.data[node].frame] : &root_frame;
}

static uint32_t row_to_count_for(const struct tally *t, const struct tree_node *node)
{
    if (!t->is_callee)
        return t->row_of_frame[node->frame];
    if (!t->is_callee[node->frame])
        return NO_ROW;
    return node->parent ? t->row_of_frame[t->tree->nodes.data[node->parent].frame]
                        : (uint32_t)t->rows->items.count - 1;
}

static void count(struct row *row, const struct frame *frame, const struct tree_node *node,
                  bool outermost)
{
    row->inlined |= frame->inlined;
    row->called |= !frame->inlined;
    row->interpreted |= frame->kind == FRAME_INTERPRETED;
    row->compiled |= frame->kind != FRAME_INTERPRETED;
    amount_add(&row->self, node->self);
    if (outermost)
        amount_add(&row->total, node->total);
}

static void enter(struct tally *t, uint32_t id)
{
    const struct tree_node *node = &t->tree->nodes.data[id];
    uint32_t row = row_to_count_for(t, node);
    if (row == NO_ROW)
        return;
    count(&t->rows->items.data[row], frame_of(t, t->is_callee ? node->parent : id), node,
          t->open[row]++ == 0);
    if (t->is_callee)
        count(&t->rows->callee, frame_of(t, id), node, t->open_callees++ == 0);
}

static void leave(struct tally *t, uint32_t id)
{
    uint32_t row = row_to_count_for(t, &t->tree->nodes.data[id]);
    if (row == NO_ROW)
        return;
    t->open[row]--;
    t->open_callees -= t->is_callee != NULL;
}

static void walk(struct tally *t)
{
    const struct tree_node *nodes = t->tree->nodes.data;
    for (uint32_t id = nodes[0].first_child; id;) {
        enter(t, id);
        uint32_t next = nodes[id].first_child;
        for (; id && !next; id = nodes[id].parent) {
            leave(t, id);
            next = nodes[id].next_sibling;
        }
        id = next;
    }
}

static bool tally(struct rows *rows, const struct tree *tree, const bool *is_callee,
                  whet_error *err)
{
    AUTO_FREE uint32_t *row_of_frame = heap_new(uint32_t, tree->frames.count, err);
    AUTO_FREE uint32_t *open = heap_new(uint32_t, tree->frames.count + 1, err);
    struct tally t = {tree, rows, row_of_frame, is_callee, open, 0};
    if (!row_of_frame || !open || !make_rows(&t, err))
        return false;
    walk(&t);
    rows->form = tree->form;
    size_t kept = 0;
    for (size_t i = 0; i < rows->items.count; i++)
        if (rows->items.data[i].total.samples || rows->items.data[i].total.weight)
            rows->items.data[kept++] = rows->items.data[i];
    rows->items.count = kept;
    return true;
}

bool rows_of_frames(struct rows *rows, const struct tree *tree, whet_error *err)
{
    return tally(rows, tree, NULL, err);
}

bool rows_of_callers(struct rows *rows, const struct tree *tree, const char *name, whet_error *err)
{
    const struct frame *callee = rows->callee.frame = callee_find(tree, name, err);
    AUTO_FREE bool *is_callee = callee ? heap_new(bool, tree->frames.count, err) : NULL;
    if (!is_callee)
        return false;
    for (size_t i = 0; i < tree->frames.count; i++)
        is_callee[i] = frame_compare_functions(&tree->frames.data[i], callee) == 0;
    return tally(rows, tree, is_callee, err);
}

struct row_order {
    struct weight_form form;
    bool by_total;
};

static int compare_rows(const void *left, const void *right, void *context)
{
    struct weight_form form = ((const struct row_order *)context)->form;
    bool by_total = ((const struct row_order *)context)->by_total;
    const struct row *a = left, *b = right;
    int self =
        COMPARE(weight_magnitude(form, b->self.weight), weight_magnitude(form, a->self.weight));
    int total =
        COMPARE(weight_magnitude(form, b->total.weight), weight_magnitude(form, a->total.weight));
    int order = (by_total && total) || !self ? total : self;
    return order ? order : frame_compare(a->frame, b->frame);
}

void rows_sort(struct rows *rows, bool by_total)
{
    qsort_r(rows->items.data, rows->items.count, sizeof(struct row), compare_rows,
            &(struct row_order){.form = rows->form, .by_total = by_total});
}

void rows_free(struct rows *rows)
{
    vec_free(&rows->items);
}
