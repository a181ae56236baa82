/* SPDX-License-Identifier: MIT
 * Builds a call tree. Each location is described once, and each stack visited once per root. */
#include "profile/tree.h"

#include "base/sort.h"
#include "profile/cgroups.h"

/* The node of the tree that a stack of the profile became, and the root that the node is under. */
struct placement {
    uint32_t node, root;
};

struct rooted_sample {
    uint64_t root;
    const struct profile_sample *sample;
};

struct builder {
    struct tree *tree;
    const struct profile *profile;
    tree_simplify *simplify;
    struct table frame_index, node_index;
    uint32_t *frames; /* For each frame of the profile: its index in the tree plus one. */
    struct placement *placements; /* For each stack. */
    VEC(uint32_t) path;
    const uint32_t *group_of; /* Optional, as is the next. */
    uint32_t *leaves;
    const struct profile_sample *first_sample;
};

static bool intern_frame(struct builder *b, struct frame frame, uint32_t *id, whet_error *err)
{
    struct tree *tree = b->tree;
    bool is_group = b->group_of && frame.kind == FRAME_TASK;
    if (!is_group && !b->simplify(&frame, &tree->arena, err))
        return false;
    uint32_t hash = hash_pair((uint64_t)hash_bytes(frame.name) << 32 | hash_bytes(frame.module),
                              (uint64_t)hash_bytes(frame.file) << 32 | frame.line);
    for (struct table_probe p = table_find(&b->frame_index, hash); table_next(&p, id);) {
        const struct frame *other = &tree->frames.data[*id];
        if (other->kind == frame.kind && other->inlined == frame.inlined &&
            frame_compare(other, &frame) == 0)
            return true;
    }
    return table_append(&b->frame_index, hash, &tree->frames, id, err, frame);
}

/* Moves `*node` to its child with this frame, which is added if it is new. Most nodes have one
 * child, so the first child is found by its link, and only later children are in the hash index. */
static bool descend(struct builder *b, uint32_t *node, uint32_t frame, whet_error *err)
{
    struct tree *tree = b->tree;
    uint32_t parent = *node, first = tree->nodes.data[parent].first_child;
    if (first && tree->nodes.data[first].frame == frame) {
        *node = first;
        return true;
    }
    if (first) {
        uint32_t hash = hash_pair(parent, frame);
        for (struct table_probe p = table_find(&b->node_index, hash); table_next(&p, node);)
            if (tree->nodes.data[*node].parent == parent && tree->nodes.data[*node].frame == frame)
                return true;
        if (!table_add(&b->node_index, hash, tree->nodes.count, err))
            return false;
    }
    if (tree->nodes.count == UINT32_MAX)
        return error_set(err, WHET_OVER_LIMIT, "more than %u frames in the call tree", UINT32_MAX);
    if (!vec_reserve(&tree->nodes, 1, err))
        return false;
    struct tree_node *nodes = tree->nodes.data;
    uint32_t *link = first ? &nodes[first].next_sibling : &nodes[parent].first_child;
    *node = (uint32_t)tree->nodes.count++;
    nodes[*node] = (struct tree_node){.parent = parent, .frame = frame, .next_sibling = *link};
    *link = *node;
    return true;
}

static bool descend_to_name(struct builder *b, uint32_t *node, whet_bytes name,
                            enum frame_kind kind, whet_error *err)
{
    uint32_t frame;
    struct frame named = {.name = name, .short_name = name, .unique_name = name, .kind = kind};
    return intern_frame(b, named, &frame, err) && descend(b, node, frame, err);
}

static bool descend_through(struct builder *b, uint32_t *node,
                            const struct profile_location *location, whet_error *err)
{
    for (uint32_t depth = location->frame_count; depth-- > 0;) {
        uint32_t *known = &b->frames[location->first_frame + depth];
        if (!*known) {
            if (!intern_frame(b, frame_at(b->profile, location, depth), known, err))
                return false;
            ++*known;
        }
        if (!descend(b, node, *known - 1, err))
            return false;
    }
    return true;
}

static bool add_sample(struct builder *b, const struct profile_sample *sample, uint32_t root,
                       whet_error *err)
{
    const struct profile_stack *stacks = b->profile->stacks.data;
    uint32_t stack = sample->stack;
    for (; stack && !(b->placements[stack].node && b->placements[stack].root == root);
         stack = stacks[stack].caller)
        if (!vec_push(&b->path, err, stack))
            return false;
    uint32_t node = stack ? b->placements[stack].node : root;
    while (b->path.count) {
        stack = b->path.data[--b->path.count];
        if (!descend_through(b, &node, &b->profile->locations.data[stacks[stack].location], err))
            return false;
        b->placements[stack] = (struct placement){.node = node, .root = root};
    }
    if (node == root && !descend_to_name(b, &node, bytes_of(PROFILE_UNKNOWN), FRAME_USER, err))
        return false;
    struct tree_node *leaf = &b->tree->nodes.data[node];
    amount_add(&leaf->self, amount_of(sample));
    leaf->total = leaf->self;
    leaf->ends_stack = true;
    if (b->leaves)
        b->leaves[sample - b->first_sample] = node;
    return true;
}

/* A sample without labels, as from folded stacks, gets no root. */
static bool find_root(struct builder *b, uint32_t labels, enum tree_root kind, uint32_t *node,
                      whet_error *err)
{
    uint32_t frame;
    *node = 0;
    if (b->group_of)
        return intern_frame(b, (struct frame){.kind = FRAME_TASK, .line = b->group_of[labels]},
                            &frame, err) &&
               descend(b, node, frame, err);
    if (kind == TREE_NO_ROOT || !labels)
        return true;
    struct profile_task task = profile_task_of(b->profile, labels);
    uint32_t name = kind == TREE_THREAD_ROOT ? task.thread : task.process;
    if (kind == TREE_CGROUP_ROOT)
        name = profile_cgroup_of(b->profile, labels);
    return descend_to_name(b, node,
                           name ? profile_string(b->profile, name) : bytes_of(PROFILE_UNKNOWN),
                           FRAME_TASK, err);
}

static bool add_samples(struct builder *b, const struct selection *selection, enum tree_root kind,
                        whet_error *err)
{
    size_t count = selection->samples.count;
    AUTO_FREE struct rooted_sample *order = heap_new(struct rooted_sample, count, err);
    AUTO_FREE uint32_t *roots = heap_new(uint32_t, b->profile->label_sets.count, err);
    if (!order || !roots)
        return false;
    for (size_t i = 0; i < count; i++) {
        uint32_t labels = selection->samples.data[i].labels;
        if (!roots[labels] && !find_root(b, labels, kind, &roots[labels], err))
            return false;
        order[i] =
            (struct rooted_sample){.root = roots[labels], .sample = &selection->samples.data[i]};
    }
    /* A stack remembers only its latest placement, so each root is finished before the next. */
    if (!sort_by_key(order, count, sizeof *order, err))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!add_sample(b, order[i].sample, (uint32_t)order[i].root, err))
            return false;
    return true;
}

void tree_add_up(struct tree *tree)
{
    for (size_t i = tree->nodes.count; i-- > 1;) {
        const struct tree_node *node = &tree->nodes.data[i];
        amount_add(&tree->nodes.data[node->parent].total, node->total);
    }
}

static bool add_selection(struct builder *b, const struct selection *selection, enum tree_root root,
                          whet_error *err)
{
    const struct profile *profile = b->profile = selection->profile;
    AUTO_FREE uint32_t *frames = heap_new(uint32_t, profile->frames.count, err);
    AUTO_FREE struct placement *placements = heap_new(struct placement, profile->stacks.count, err);
    b->frames = frames;
    b->tree->form = selection->form;
    b->placements = placements;
    return frames && placements && vec_extend(&b->tree->nodes, 1, err) &&
           add_samples(b, selection, root, err);
}

static void builder_free(struct builder *b)
{
    table_free(&b->frame_index);
    table_free(&b->node_index);
    vec_free(&b->path);
}

static bool build(struct builder *b, const struct selection *selection, enum tree_root root,
                  whet_error *err)
{
    bool ok = add_selection(b, selection, root, err);
    if (ok)
        tree_add_up(b->tree);
    builder_free(b);
    return ok;
}

bool tree_build(struct tree *tree, const struct selection *selection, enum tree_root root,
                tree_simplify *simplify, whet_error *err)
{
    return build(&(struct builder){.tree = tree, .simplify = simplify}, selection, root, err);
}

bool tree_build_with_leaves(struct tree *tree, const struct selection *selection,
                            enum tree_root root, tree_simplify *simplify, uint32_t *leaves,
                            whet_error *err)
{
    struct builder b = {
        .tree = tree, .simplify = simplify, .first_sample = selection->samples.data};
    b.leaves = leaves;
    return build(&b, selection, root, err);
}

bool tree_build_groups(struct tree *tree, const struct selection *selection,
                       const uint32_t *group_of, tree_simplify *simplify, whet_error *err)
{
    struct builder b = {.tree = tree, .simplify = simplify, .group_of = group_of};
    return build(&b, selection, TREE_NO_ROOT, err);
}

bool tree_check_sources(const struct tree *tree, bool needs_lines, whet_error *err)
{
    for (const struct frame *f = tree->frames.data; f < tree->frames.data + tree->frames.count; f++)
        if (f->kind != FRAME_TASK && (needs_lines ? f->line : f->file.size))
            return true;
    return error_set(err, WHET_NOT_FOUND,
                     "no sample has a source %s; that takes perf.data of a binary built with -g",
                     needs_lines ? "line" : "file");
}

bool tree_build_pair(struct tree trees[2], const struct selection selections[2],
                     enum tree_root root, tree_simplify *simplify, whet_error *err)
{
    struct tree *first = &trees[0], *both = &trees[1];
    CLEANUP(builder_free) struct builder b = {.tree = both, .simplify = simplify};
    if (!add_selection(&b, &selections[0], root, err) ||
        !vec_extend(&first->nodes, both->nodes.count, err))
        return false;
    for (size_t i = 0; i < both->nodes.count; i++) {
        first->nodes.data[i].self = both->nodes.data[i].self;
        both->nodes.data[i].total = both->nodes.data[i].self = (struct amount){0};
    }
    if (!add_selection(&b, &selections[1], root, err) ||
        !vec_extend(&first->nodes, both->nodes.count, err))
        return false;
    for (size_t i = 0; i < both->nodes.count; i++) {
        struct amount own = first->nodes.data[i].self;
        first->nodes.data[i] = both->nodes.data[i];
        first->nodes.data[i].total = first->nodes.data[i].self = own;
    }
    for (size_t i = 0; i < both->frames.count; i++)
        if (!vec_push(&first->frames, err, both->frames.data[i]))
            return false;
    first->form = both->form;
    tree_add_up(first);
    tree_add_up(both);
    return true;
}

bool tree_of_magnitudes(struct tree *out, const struct tree *tree, whet_error *err)
{
    *out = (struct tree){.frames = tree->frames};
    if (!vec_extend(&out->nodes, tree->nodes.count, err))
        return false;
    for (size_t i = 0; i < tree->nodes.count; i++) {
        struct tree_node node = tree->nodes.data[i];
        node.self.weight = weight_magnitude(tree->form, node.self.weight);
        node.total = node.self;
        out->nodes.data[i] = node;
    }
    tree_add_up(out);
    return true;
}

void tree_free(struct tree *tree)
{
    vec_free(&tree->frames);
    vec_free(&tree->nodes);
    arena_free(&tree->arena);
}

bool tree_by_line(struct frame *frame, struct arena *arena, whet_error *err)
{
    (void)arena;
    (void)err;
    frame->mark = (whet_bytes){0};
    return true;
}

bool tree_by_function(struct frame *frame, struct arena *arena, whet_error *err)
{
    frame->file = (whet_bytes){0};
    frame->line = 0;
    return tree_by_line(frame, arena, err);
}

int compare_frame_pointers(const void *left, const void *right)
{
    const struct frame *a = *(const struct frame *const *)left;
    const struct frame *b = *(const struct frame *const *)right;
    int order = bytes_compare(a->name, b->name); /* Usually decides, and saves two calls. */
    order = order ? order : frame_compare(a, b);
    order = order ? order : COMPARE(a->kind, b->kind);
    return order ? order : COMPARE(a->inlined, b->inlined);
}

const struct frame **tree_sort_frames(const struct tree *tree,
                                      int (*compare)(const void *, const void *), whet_error *err)
{
    const struct frame **sorted = heap_new(const struct frame *, tree->frames.count, err);
    if (!sorted)
        return NULL;
    for (size_t i = 0; i < tree->frames.count; i++)
        sorted[i] = &tree->frames.data[i];
    qsort((void *)sorted, tree->frames.count, sizeof *sorted, compare);
    return sorted;
}

uint64_t tree_common_divisor(const struct tree *tree)
{
    uint64_t divisor = 0;
    for (size_t i = 0; i < tree->nodes.count && divisor != 1; i++) {
        uint64_t weight = weight_magnitude(tree->form, tree->nodes.data[i].self.weight);
        for (uint64_t rest; weight; divisor = weight, weight = rest)
            rest = divisor % weight;
    }
    return divisor;
}
