/* SPDX-License-Identifier: MIT
 * Makes the rows of a tree, top-down or inverted. A row stands for several nodes of the call tree,
 * and the nodes of its own rows are gathered only if it is heavy enough to be shown. */
#include "base/setting.h"
#include "base/sort.h"
#include "view/report/parts.h"

enum {
    MOST_BRANCHES = 10000000,
};

/* A node, and the part of its total that the row has. */
struct member {
    uint64_t row_number;
    uint32_t node;
    struct amount self, total;
};

/* A row that is yet to be written. Its members are in `members`. */
struct pending {
    struct branch branch;
    size_t first, end;
    size_t keep; /* How many of `members` it and those below it on the stack need. */
};

struct grower {
    struct report *r;
    const struct tree_node *nodes;
    const uint32_t *numbers; /* From rows_number_frames(). */
    const struct frame *subject;
    bool is_inverted;
    double least_weight;
    VEC(struct member) members;
    VEC(struct pending) stack;
};

static bool is_frame(const struct grower *g, uint32_t node)
{
    return node && (!g->r->keys.label_count || g->nodes[node].parent);
}

static bool add_member(struct grower *g, uint32_t node, struct amount self, struct amount total,
                       whet_error *err)
{
    struct member member = {
        .row_number = g->numbers[g->nodes[node].frame], .node = node, .self = self, .total = total};
    return vec_push(&g->members, err, member);
}

static bool add_node(struct grower *g, uint32_t node, whet_error *err)
{
    return add_member(g, node, tree_self(&g->r->tree, node), tree_total(&g->r->tree, node), err);
}

/* The first rows below `top`: the subject's outermost nodes, or else the roots or the leaves. */
static bool gather_first(struct grower *g, uint32_t top, whet_error *err)
{
    const struct tree_node *nodes = g->nodes;
    for (uint32_t id = nodes[top].first_child, next; id; id = next) {
        const struct frame *frame = &g->r->tree.frames.data[nodes[id].frame];
        bool is_first =
            g->subject ? frame_compare_functions(frame, g->subject) == 0 : !g->is_inverted;
        if (is_first ? !add_node(g, id, err)
                     : !g->subject && nodes[id].ends_stack &&
                           !add_member(g, id, tree_self(&g->r->tree, id),
                                       tree_self(&g->r->tree, id), err))
            return false;
        for (next = is_first ? 0 : nodes[id].first_child; id != top && !next; id = nodes[id].parent)
            next = nodes[id].next_sibling;
    }
    return true;
}

static bool gather_next(struct grower *g, struct pending from, whet_error *err)
{
    for (size_t i = from.first; i < from.end; i++) {
        struct member m = g->members.data[i];
        uint32_t parent = g->nodes[m.node].parent;
        if (!is_frame(g, m.node)) {
            if (!gather_first(g, m.node, err))
                return false;
        } else if (g->is_inverted) {
            if (is_frame(g, parent) && !add_member(g, parent, (struct amount){0}, m.total, err))
                return false;
        } else {
            for (uint32_t id = g->nodes[m.node].first_child; id; id = g->nodes[id].next_sibling)
                if (!add_node(g, id, err))
                    return false;
        }
    }
    return true;
}

static uint64_t size_of(const struct grower *g, const struct row *row)
{
    return weight_magnitude(g->r->selection->form, row->total.weight);
}

/* The stack gives its last row first. */
static int lightest_first(const void *left, const void *right, void *context)
{
    const struct grower *g = context;
    const struct row *a = left, *b = right;
    const struct keys *keys = &g->r->keys;
    return COMPARE(keys_time(keys, b->group), keys_time(keys, a->group))
               ?: COMPARE(size_of(g, a), size_of(g, b))
               ?: keys_compare(keys, g->r->selection->profile, b->group, a->group)
               ?: frame_compare(b->frame, a->frame);
}

static bool push_row(struct grower *g, struct pending next, whet_error *err)
{
    struct row *row = &next.branch.row;
    for (const struct member *m = &g->members.data[next.first]; m < &g->members.data[next.end];
         m++) {
        row->frame = &g->r->tree.frames.data[g->nodes[m->node].frame];
        row->group = is_frame(g, m->node) ? row->group : tree_group_of(&g->r->tree, m->node);
        row_add_frame(row, row->frame);
        amount_add(&row->self, m->self);
        amount_add(&row->total, m->total);
    }
    return row_is_empty(row) || (double)size_of(g, row) < g->least_weight ||
           vec_push(&g->stack, err, next);
}

/* Makes rows of the members from `first` on. They all start as `common`. */
static bool push_rows(struct grower *g, size_t first, struct branch common, whet_error *err)
{
    size_t count = g->members.count, before = g->stack.count;
    if (first == count)
        return true;
    struct member *members = g->members.data;
    if (count - first > 1 && !sort_by_key(members + first, count - first, sizeof *members, err))
        return false;
    for (size_t end = first; first < count; first = end) {
        while (end < count && members[end].row_number == members[first].row_number)
            end++;
        struct pending next = {.branch = common, .first = first, .end = end, .keep = count};
        if (!push_row(g, next, err))
            return false;
    }
    if (g->stack.count == before)
        return true;
    struct pending *added = &g->stack.data[before];
    qsort_r(added, g->stack.count - before, sizeof *added, lightest_first, g);
    added->branch.is_last = true;
    added->branch.is_only = g->stack.count == before + 1;
    return true;
}

static bool gather_groups(struct grower *g, whet_error *err)
{
    for (uint32_t id = g->nodes[0].first_child; id; id = g->nodes[id].next_sibling) {
        size_t first = g->members.count;
        struct amount total = g->subject ? (struct amount){0} : tree_total(&g->r->tree, id);
        if (g->subject && !gather_first(g, id, err))
            return false;
        while (g->members.count > first)
            amount_add(&total, g->members.data[--g->members.count].total);
        if (!add_member(g, id, (struct amount){0}, total, err))
            return false;
    }
    return true;
}

static bool grow(struct grower *g, whet_error *err)
{
    struct report *r = g->r;
    if (!(r->keys.label_count ? gather_groups(g, err) : gather_first(g, 0, err)) ||
        !push_rows(g, 0, (struct branch){0}, err))
        return false;
    while (g->stack.count) {
        struct pending next = g->stack.data[--g->stack.count];
        if (r->branches.count == MOST_BRANCHES)
            return error_set(err, WHET_OVER_LIMIT, "the tree has over %d rows; raise %s",
                             MOST_BRANCHES, setting("the least share"));
        g->members.count = next.keep;
        if (!vec_push(&r->branches, err, next.branch) || !gather_next(g, next, err) ||
            !push_rows(g, next.keep,
                       (struct branch){.row.group = next.branch.row.group,
                                       .depth = next.branch.depth + 1,
                                       .parent = (uint32_t)r->branches.count,
                                       .fork = next.branch.is_only && next.branch.parent
                                                   ? next.branch.fork
                                                   : (uint32_t)r->branches.count},
                       err))
            return false;
    }
    return true;
}

bool branches_make(struct report *r, const struct frame *subject, whet_error *err)
{
    AUTO_FREE uint32_t *numbers = rows_number_frames(&r->tree, err);
    uint64_t whole = subject ? r->rows.subject.total.weight : r->selection->total.weight;
    struct grower g = {.r = r,
                       .nodes = r->tree.nodes.data,
                       .numbers = numbers,
                       .subject = subject,
                       .is_inverted =
                           r->options->is_inverted || r->options->relation == RELATION_CALLERS,
                       .least_weight = (double)weight_magnitude(r->selection->form, whole) *
                                       r->options->least_share / 100};
    bool ok = numbers && grow(&g, err);
    vec_free(&g.members);
    vec_free(&g.stack);
    return ok;
}
