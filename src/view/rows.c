/* SPDX-License-Identifier: MIT
 * Sums self and total amounts in one depth-first walk of the tree. */
#include "view/rows.h"

#include "profile/preorder.h"

#define NO_ROW UINT32_MAX

static const struct frame root_frame = {.name = {(const uint8_t *)"[root]", 6}};
static const struct frame self_frame = {.name = {(const uint8_t *)"[self]", 6}};

struct frame_facts {
    uint32_t row;
    bool is_subject, inlined, interpreted;
};

struct tally {
    const struct tree *tree;
    struct preorder order;
    enum relation relation;
    struct rows *rows;
    uint32_t top; /* The node whose callees are being added up. */
    struct row *sums;
    uint32_t extra;            /* The last of `sums`, which is for no frame of the tree. */
    struct frame_facts *facts; /* For each frame. */
    /* The place in `order` at which the latest node that counted for a row, or for the subject,
     * has no more nodes below it. Until there, the row is recursing. */
    uint32_t *row_ends, subject_end;
    uint32_t *touched; /* The rows that `top` has added to. */
    size_t touched_count;
};

uint32_t *rows_number_frames(const struct tree *tree, whet_error *err)
{
    AUTO_FREE const struct frame **sorted = tree_sort_frames(tree, err);
    uint32_t *numbers = sorted ? heap_new(uint32_t, tree->frames.count, err) : NULL;
    for (uint32_t i = 0, number = 0; numbers && i < tree->frames.count; i++) {
        number += i && frame_compare(sorted[i - 1], sorted[i]) != 0;
        numbers[sorted[i] - tree->frames.data] = number;
    }
    return numbers;
}

static bool is_subject(const struct tally *t, uint32_t node)
{
    return node != t->top && t->facts[t->tree->nodes.data[node].frame].is_subject;
}

static uint32_t row_to_count_for(const struct tally *t, uint32_t id)
{
    const struct tree_node *nodes = t->tree->nodes.data;
    uint32_t parent = nodes[id].parent;
    if (t->relation == RELATION_CALLERS && !is_subject(t, id))
        return NO_ROW;
    if (t->relation == RELATION_CALLERS)
        return parent == t->top ? t->extra : t->facts[nodes[parent].frame].row;
    return !t->relation || is_subject(t, parent) ? t->facts[nodes[id].frame].row : NO_ROW;
}

static void count(struct row *row, struct frame_facts frame, struct amount self,
                  struct amount total)
{
    row_add_kind(row, frame.inlined, frame.interpreted);
    amount_add(&row->self, self);
    amount_add(&row->total, total);
}

static struct row *touch(struct tally *t, uint32_t row)
{
    if (!t->sums[row].called && !t->sums[row].inlined)
        t->touched[t->touched_count++] = row;
    return &t->sums[row];
}

/* The node's total, unless a node above it has counted that already. */
static struct amount claim_total(const struct tally *t, uint32_t place, uint32_t *end)
{
    uint32_t id = t->order.nodes[place];
    if (place < *end)
        return (struct amount){0};
    *end = place + t->order.sizes[id];
    return tree_total(t->tree, id);
}

static void visit(struct tally *t, uint32_t place)
{
    const struct frame_facts plain = {0};
    uint32_t id = t->order.nodes[place], row = row_to_count_for(t, id);
    const struct tree_node *nodes = t->tree->nodes.data, *node = &nodes[id];
    struct amount self = tree_self(t->tree, id);
    uint32_t shown = t->relation == RELATION_CALLERS ? node->parent : id;
    if (row != NO_ROW)
        count(touch(t, row), row == t->extra ? plain : t->facts[nodes[shown].frame], self,
              claim_total(t, place, &t->row_ends[row]));
    if (!t->relation || !is_subject(t, id))
        return;
    count(&t->rows->subject, t->facts[node->frame], self, claim_total(t, place, &t->subject_end));
    if (t->relation == RELATION_CALLEES)
        count(touch(t, t->extra), plain, self, self);
}

static void prefetch_row(const struct tally *t, size_t place)
{
    const size_t near = PREFETCH_DISTANCE / 2;
    preorder_prefetch(&t->order, t->tree, place);
    if (place + 2 * near >= t->tree->nodes.count)
        return;
    const uint32_t *ahead = t->order.nodes + place + near;
    prefetch(&t->facts[t->tree->nodes.data[ahead[near]].frame]);
    prefetch(&t->order.sizes[ahead[near]]);
    uint32_t row = t->facts[t->tree->nodes.data[*ahead].frame].row;
    prefetch(&t->sums[row].inlined);
    prefetch(&t->sums[row].total.samples);
    prefetch(&t->row_ends[row]);
}

/* Adds up the nodes below the one at `first`, and returns the place after them. */
static uint32_t walk(struct tally *t, uint32_t first)
{
    t->top = t->order.nodes[first];
    uint32_t end = first + t->order.sizes[t->top];
    for (uint32_t place = first + 1; place < end; place++) {
        prefetch_row(t, place);
        visit(t, place);
    }
    return end;
}

static bool walk_groups(struct tally *t, whet_error *err)
{
    for (uint32_t place = 1; place < t->tree->nodes.count;) {
        t->touched_count = 0;
        place = walk(t, place);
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
    AUTO_FREE uint32_t *row_ends = heap_new_dense(uint32_t, count + 1, err);
    AUTO_FREE uint32_t *touched = heap_new(uint32_t, count + 1, err);
    AUTO_FREE struct frame_facts *facts = heap_new(struct frame_facts, count, err);
    AUTO_FREE struct row *sums = heap_new_dense(struct row, count + 1, err);
    CLEANUP(preorder_free) struct preorder order = {0};
    if (!row_of_frame || !row_ends || !touched || !facts || !sums ||
        !preorder_make(&order, tree, NULL, err))
        return false;
    struct tally t = {.tree = tree,
                      .order = order,
                      .relation = request.relation,
                      .rows = rows,
                      .sums = sums,
                      .facts = facts,
                      .row_ends = row_ends,
                      .touched = touched};
    for (size_t i = 0; i < count; i++) {
        const struct frame *frame = sums[row_of_frame[i]].frame = &tree->frames.data[i];
        facts[i] = (struct frame_facts){
            .row = row_of_frame[i],
            .is_subject = request.relation && frame_compare_functions(frame, request.subject) == 0,
            .inlined = frame->inlined,
            .interpreted = frame->kind == FRAME_INTERPRETED};
        t.extra = MAX(t.extra, row_of_frame[i] + 1);
    }
    sums[t.extra].frame = request.relation == RELATION_CALLEES ? &self_frame : &root_frame;
    rows->subject.frame = request.subject;
    if (request.has_groups)
        return walk_groups(&t, err);
    walk(&t, 0);
    rows->items.data = sums;
    rows->items.count = rows->items.capacity = t.extra + 1;
    sums = NULL; /* NOLINT(clang-analyzer-deadcode.DeadStores): AUTO_FREE reads it. */
    return true;
}
