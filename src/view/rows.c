/* SPDX-License-Identifier: MIT
 * Sums self and total amounts in one depth-first walk of the tree. */
#include "view/rows.h"

#define NO_ROW UINT32_MAX

static const struct frame root_frame = {.name = {(const uint8_t *)"[root]", 6}};

struct tally {
    const struct tree *tree;
    struct rows *rows;
    uint32_t *row_of_frame;
    bool *is_callee;       /* For each frame; NULL if there is no callee. */
    uint32_t *open;        /* For each row, how many nodes on the walk's path count for it. */
    uint32_t open_callees; /* How many nodes on the walk's path are the callee. */
};

static bool make_rows(struct tally *t, const struct frame *callee, whet_error *err)
{
    AUTO_FREE const struct frame **sorted = tree_sort_frames(t->tree, compare_frame_pointers, err);
    for (size_t i = 0; sorted && i < t->tree->frames.count; i++) {
        bool is_new = i == 0 || frame_compare(sorted[i - 1], sorted[i]) != 0;
        if (is_new && !vec_push(&t->rows->items, err, (struct row){.frame = sorted[i]}))
            return false;
        size_t frame = (size_t)(sorted[i] - t->tree->frames.data);
        t->row_of_frame[frame] = (uint32_t)t->rows->items.count - 1;
        if (callee)
            t->is_callee[frame] = frame_compare_functions(sorted[i], callee) == 0;
    }
    return sorted && vec_push(&t->rows->items, err, (struct row){.frame = &root_frame});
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

bool rows_add_up(struct rows *rows, const struct tree *tree, const struct frame *callee,
                 whet_error *err)
{
    AUTO_FREE uint32_t *row_of_frame = heap_new(uint32_t, tree->frames.count, err);
    AUTO_FREE uint32_t *open = heap_new(uint32_t, tree->frames.count + 1, err);
    AUTO_FREE bool *is_callee = callee ? heap_new(bool, tree->frames.count, err) : NULL;
    struct tally t = {.tree = tree,
                      .rows = rows,
                      .row_of_frame = row_of_frame,
                      .is_callee = is_callee,
                      .open = open};
    if (!row_of_frame || !open || (callee && !is_callee) || !make_rows(&t, callee, err))
        return false;
    rows->callee.frame = callee;
    walk(&t);
    return true;
}
