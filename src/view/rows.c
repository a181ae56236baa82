/* SPDX-License-Identifier: MIT
 * Sums self and total amounts in one depth-first walk of the tree. */
#include "view/rows.h"

#define NO_ROW UINT32_MAX

static const struct frame root_frame = {.name = {(const uint8_t *)"[root]", 6}};
static const struct frame self_frame = {.name = {(const uint8_t *)"[self]", 6}};

struct tally {
    const struct tree *tree;
    enum relation relation;
    struct rows *rows;
    uint32_t top; /* The node whose callees are being added up. */
    struct row *sums;
    uint32_t extra; /* The last of `sums`, which is for no frame of the tree. */
    uint32_t *row_of_frame;
    bool *is_subject;       /* For each frame. */
    uint32_t *open;         /* For each row, how many nodes on the walk's path count for it. */
    uint32_t open_subjects; /* How many nodes on the walk's path are the subject. */
    uint32_t *touched;      /* The rows that `top` has added to. */
    size_t touched_count;
};

uint32_t *rows_number_frames(const struct tree *tree, whet_error *err)
{
    AUTO_FREE const struct frame **sorted = tree_sort_frames(tree, compare_frame_pointers, err);
    uint32_t *numbers = sorted ? heap_new(uint32_t, tree->frames.count, err) : NULL;
    for (uint32_t i = 0, number = 0; numbers && i < tree->frames.count; i++) {
        number += i && frame_compare(sorted[i - 1], sorted[i]) != 0;
        numbers[sorted[i] - tree->frames.data] = number;
    }
    return numbers;
}

static bool is_subject(const struct tally *t, uint32_t node)
{
    return node != t->top && t->is_subject[t->tree->nodes.data[node].frame];
}

static uint32_t row_to_count_for(const struct tally *t, uint32_t id)
{
    const struct tree_node *nodes = t->tree->nodes.data;
    uint32_t parent = nodes[id].parent;
    if (t->relation == RELATION_CALLERS && !is_subject(t, id))
        return NO_ROW;
    if (t->relation == RELATION_CALLERS)
        return parent == t->top ? t->extra : t->row_of_frame[nodes[parent].frame];
    return !t->relation || is_subject(t, parent) ? t->row_of_frame[nodes[id].frame] : NO_ROW;
}

static void count(struct row *row, const struct frame *frame, struct amount self,
                  struct amount total)
{
    row_add_frame(row, frame);
    amount_add(&row->self, self);
    amount_add(&row->total, total);
}

static struct row *touch(struct tally *t, uint32_t row)
{
    if (!t->sums[row].called && !t->sums[row].inlined)
        t->touched[t->touched_count++] = row;
    return &t->sums[row];
}

static void enter(struct tally *t, uint32_t id)
{
    const struct amount none = {0};
    const struct tree_node *nodes = t->tree->nodes.data, *node = &nodes[id];
    const struct frame *frames = t->tree->frames.data;
    uint32_t row = row_to_count_for(t, id);
    uint32_t shown = t->relation == RELATION_CALLERS ? node->parent : id;
    if (row != NO_ROW)
        count(touch(t, row), row == t->extra ? &root_frame : &frames[nodes[shown].frame],
              node->self, t->open[row]++ ? none : node->total);
    if (!t->relation || !is_subject(t, id))
        return;
    count(&t->rows->subject, &frames[node->frame], node->self,
          t->open_subjects++ ? none : node->total);
    if (t->relation == RELATION_CALLEES)
        count(touch(t, t->extra), &self_frame, node->self, node->self);
}

static void leave(struct tally *t, uint32_t id)
{
    uint32_t row = row_to_count_for(t, id);
    if (row != NO_ROW)
        t->open[row]--;
    t->open_subjects -= t->relation && is_subject(t, id);
}

static void walk(struct tally *t)
{
    const struct tree_node *nodes = t->tree->nodes.data;
    for (uint32_t id = nodes[t->top].first_child; id;) {
        enter(t, id);
        uint32_t next = nodes[id].first_child;
        for (; id != t->top && !next; id = nodes[id].parent) {
            leave(t, id);
            next = nodes[id].next_sibling;
        }
        id = next;
    }
}

static bool walk_groups(struct tally *t, whet_error *err)
{
    const struct tree_node *nodes = t->tree->nodes.data;
    for (t->top = nodes[0].first_child; t->top; t->top = nodes[t->top].next_sibling) {
        t->touched_count = 0;
        walk(t);
        for (size_t i = 0; i < t->touched_count; i++) {
            struct row *sum = &t->sums[t->touched[i]];
            sum->group = tree_group_of(t->tree, t->top);
            if (!vec_push(&t->rows->items, err, *sum))
                return false;
            *sum = (struct row){.frame = sum->frame};
        }
    }
    return true;
}

bool rows_add_up(struct rows *rows, const struct tree *tree, struct rows_request request,
                 whet_error *err)
{
    size_t count = tree->frames.count;
    AUTO_FREE uint32_t *row_of_frame = rows_number_frames(tree, err);
    AUTO_FREE uint32_t *open = heap_new(uint32_t, count + 1, err);
    AUTO_FREE uint32_t *touched = heap_new(uint32_t, count + 1, err);
    AUTO_FREE bool *subjects = heap_new(bool, count, err);
    AUTO_FREE struct row *sums = heap_new(struct row, count + 1, err);
    struct tally t = {.tree = tree,
                      .relation = request.relation,
                      .rows = rows,
                      .sums = sums,
                      .row_of_frame = row_of_frame,
                      .is_subject = subjects,
                      .open = open,
                      .touched = touched};
    if (!row_of_frame || !open || !touched || !subjects || !sums)
        return false;
    for (size_t i = 0; i < count; i++) {
        const struct frame *frame = sums[row_of_frame[i]].frame = &tree->frames.data[i];
        subjects[i] = request.relation && frame_compare_functions(frame, request.subject) == 0;
        t.extra = MAX(t.extra, row_of_frame[i] + 1);
    }
    sums[t.extra].frame = request.relation == RELATION_CALLEES ? &self_frame : &root_frame;
    rows->subject.frame = request.subject;
    if (request.has_groups)
        return walk_groups(&t, err);
    walk(&t);
    rows->items.data = sums;
    rows->items.count = rows->items.capacity = t.extra + 1;
    sums = NULL; /* NOLINT(clang-analyzer-deadcode.DeadStores): AUTO_FREE reads it. */
    return true;
}
