/* SPDX-License-Identifier: MIT
 * Builds a call tree. Each location is described once, and each stack visited once per root. */
#include "base/sort.h"
#include "profile/cgroups.h"
#include "profile/tree.h"

enum {
    STACKS_AT_ONCE = 512,
    MAX_NODES = INT32_MAX,
};

struct rooted_sample {
    uint64_t root;
    size_t index;
};

struct builder {
    struct tree *tree;
    const struct profile *profile;
    tree_simplify *simplify;
    struct table frame_index, node_index;
    uint32_t *frames;         /* For each frame of the profile: its index in the tree plus one. */
    uint32_t *lone_frames;    /* The same for each location, if it has only one frame. */
    uint32_t *placements;     /* For each stack: its node under the current root. */
    uint64_t *listed;         /* A bit for each stack that is in `stacks`. */
    VEC(uint32_t) stacks;     /* Those of the current root, each after its caller. */
    const uint32_t *group_of; /* Optional, as is the next. */
    uint32_t *leaves;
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

static ALWAYS_INLINE bool add_node(struct tree *tree, uint32_t parent, uint32_t frame,
                                   uint32_t *node, whet_error *err)
{
    if (unlikely(tree->nodes.count == MAX_NODES))
        return error_set(err, WHET_OVER_LIMIT, "more than %d frames in the call tree", MAX_NODES);
    if (!vec_reserve(&tree->nodes, 1, err))
        return false;
    struct tree_node *nodes = tree->nodes.data;
    uint32_t first = nodes[parent].first_child;
    uint32_t *link = first ? &nodes[first].next_sibling : &nodes[parent].first_child;
    *node = (uint32_t)tree->nodes.count++;
    nodes[*node] = (struct tree_node){.parent = parent, .frame = frame, .next_sibling = *link};
    *link = *node;
    return true;
}

static bool descend_at_fork(struct builder *b, uint32_t *node, uint32_t frame, whet_error *err)
{
    struct tree *tree = b->tree;
    uint32_t parent = *node, hash = hash_pair(parent, frame);
    for (struct table_probe p = table_find(&b->node_index, hash); table_next(&p, node);)
        if (tree->nodes.data[*node].parent == parent && tree->nodes.data[*node].frame == frame)
            return true;
    return add_node(tree, parent, frame, node, err) && table_add(&b->node_index, hash, *node, err);
}

/* Moves `*node` to its child with this frame, which is added if it is new. Most nodes have one
 * child, so the first child is found by its link, and only later children are in the hash index. */
static ALWAYS_INLINE bool descend(struct builder *b, uint32_t *node, uint32_t frame,
                                  whet_error *err)
{
    uint32_t first = b->tree->nodes.data[*node].first_child;
    if (!first)
        return add_node(b->tree, *node, frame, node, err);
    if (b->tree->nodes.data[first].frame != frame)
        return descend_at_fork(b, node, frame, err);
    *node = first;
    return true;
}

static bool descend_to_name(struct builder *b, uint32_t *node, whet_bytes name,
                            enum frame_kind kind, whet_error *err)
{
    uint32_t frame;
    struct frame named = {.name = name, .short_name = name, .unique_name = name, .kind = kind};
    return intern_frame(b, named, &frame, err) && descend(b, node, frame, err);
}

static bool descend_through(struct builder *b, uint32_t *node, uint32_t id, whet_error *err)
{
    const struct profile_location *location = &b->profile->locations.data[id];
    for (uint32_t depth = location->frame_count; depth-- > 0;) {
        uint32_t *known = &b->frames[location->first_frame + depth];
        if (!*known) {
            if (!intern_frame(b, frame_at(b->profile, location, depth), known, err))
                return false;
            ++*known;
        }
        if (!descend(b, node, *known - 1, err))
            return false;
        if (location->frame_count == 1)
            b->lone_frames[id] = *known;
    }
    return true;
}

/* Lists the stack and those of its callers that are not listed yet. */
static bool list_stacks(struct builder *b, uint32_t stack, whet_error *err)
{
    size_t first = b->stacks.count;
    for (; stack && !(b->listed[stack / 64] >> stack % 64 & 1);
         stack = b->profile->stacks.data[stack].caller) {
        b->listed[stack / 64] |= UINT64_C(1) << stack % 64;
        if (!vec_push(&b->stacks, err, stack))
            return false;
    }
    for (size_t low = first, high = b->stacks.count; low + 1 < high; low++, high--) {
        uint32_t inner = b->stacks.data[low];
        b->stacks.data[low] = b->stacks.data[high - 1];
        b->stacks.data[high - 1] = inner;
    }
    return true;
}

/* Loads what descend() will need where a stack does not go on from the one before it. Each pass
 * uses what the previous one has prefetched. A placement that is out of date does no harm. */
static void prefetch_forks(const struct builder *b, const uint32_t *ids, size_t count)
{
    const struct tree_node *nodes = b->tree->nodes.data;
    struct profile_stack forks[STACKS_AT_ONCE];
    size_t fork_count = 0;
    for (size_t i = 0; i < count; i++) {
        forks[fork_count] = b->profile->stacks.data[ids[i]];
        prefetch(&b->lone_frames[forks[fork_count].location]);
        prefetch(&b->placements[forks[fork_count].caller]);
        fork_count += i == 0 || forks[fork_count].caller != ids[i - 1];
    }
    for (size_t i = 0; i < fork_count; i++) {
        uint32_t parent = b->placements[forks[i].caller];
        prefetch(&nodes[parent]);
        table_prefetch(&b->node_index, hash_pair(parent, b->lone_frames[forks[i].location] - 1));
    }
    for (size_t i = 0; i < fork_count; i++)
        prefetch(&nodes[nodes[b->placements[forks[i].caller]].first_child]);
}

static bool place_stacks(struct builder *b, const uint32_t *ids, size_t count, whet_error *err)
{
    prefetch_forks(b, ids, count);
    for (size_t i = 0; i < count; i++) {
        struct profile_stack stack = b->profile->stacks.data[ids[i]];
        uint32_t node = b->placements[stack.caller], frame = b->lone_frames[stack.location];
        if (frame ? !descend(b, &node, frame - 1, err)
                  : !descend_through(b, &node, stack.location, err))
            return false;
        b->placements[ids[i]] = node;
        b->listed[ids[i] / 64] = 0;
    }
    return true;
}

static bool add_amount(struct builder *b, const struct selection *selection, size_t index,
                       whet_error *err)
{
    struct tree *tree = b->tree;
    const struct profile_sample *sample = &selection->samples.data[index];
    uint32_t node = b->placements[sample->stack];
    if (node == b->placements[0] &&
        !descend_to_name(b, &node, bytes_of(PROFILE_UNKNOWN), FRAME_USER, err))
        return false;
    struct tree_node *leaf = &tree->nodes.data[node];
    if (!leaf->ends_stack) {
        leaf->ends_stack = true;
        leaf->sum = (uint32_t)tree->sums.count & MAX_NODES;
        if (!vec_push(&tree->sums, err, (struct tree_sum){0}))
            return false;
    }
    amount_add(&tree->sums.data[leaf->sum].self, amount_of(sample));
    if (b->leaves)
        b->leaves[index] = node;
    return true;
}

/* Adds the samples of one root. If `order` is NULL, those are all. */
static bool add_under_root(struct builder *b, const struct selection *selection,
                           const struct rooted_sample *order, size_t count, whet_error *err)
{
    b->placements[0] = order ? (uint32_t)order->root : 0;
    b->stacks.count = 0;
    for (size_t i = 0; i < count; i++)
        if (!list_stacks(b, selection->samples.data[order ? order[i].index : i].stack, err))
            return false;
    for (size_t done = 0; done < b->stacks.count; done += STACKS_AT_ONCE)
        if (!place_stacks(b, b->stacks.data + done,
                          MIN(b->stacks.count - done, (size_t)STACKS_AT_ONCE), err))
            return false;
    for (size_t i = 0; i < count; i++)
        if (!add_amount(b, selection, order ? order[i].index : i, err))
            return false;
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
    if (kind == TREE_NO_ROOT && !b->group_of)
        return add_under_root(b, selection, NULL, count, err);
    AUTO_FREE struct rooted_sample *order = heap_new(struct rooted_sample, count, err);
    AUTO_FREE uint32_t *roots = heap_new(uint32_t, b->profile->label_sets.count, err);
    if (!order || !roots)
        return false;
    for (size_t i = 0; i < count; i++) {
        uint32_t labels = selection->samples.data[i].labels;
        if (!roots[labels] && !find_root(b, labels, kind, &roots[labels], err))
            return false;
        order[i] = (struct rooted_sample){.root = roots[labels], .index = i};
    }
    /* A stack remembers only its latest placement, so each root is finished before the next. */
    if (!sort_by_key(order, count, sizeof *order, err))
        return false;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && order[end].root == order[first].root)
            end++;
        if (!add_under_root(b, selection, order + first, end - first, err))
            return false;
    }
    return true;
}

static bool add_selection(struct builder *b, const struct selection *selection, enum tree_root root,
                          whet_error *err)
{
    const struct profile *profile = b->profile = selection->profile;
    size_t stacks = profile->stacks.count;
    AUTO_FREE uint32_t *frames = b->frames = heap_new_dense(uint32_t, profile->frames.count, err);
    AUTO_FREE uint32_t *lone_frames = b->lone_frames =
        heap_new_dense(uint32_t, profile->locations.count, err);
    AUTO_FREE uint32_t *placements = b->placements = heap_new_dense(uint32_t, stacks, err);
    AUTO_FREE uint64_t *listed = b->listed = heap_new_dense(uint64_t, stacks / 64 + 1, err);
    struct tree *tree = b->tree;
    tree->form = selection->form;
    /* Only the part that is used of these reserves counts as memory. */
    bool ok = frames && lone_frames && placements && listed &&
              vec_reserve(&b->stacks, stacks, err) && vec_reserve(&tree->nodes, stacks, err) &&
              vec_reserve(&tree->sums, MIN(stacks, selection->samples.count) + 1, err) &&
              vec_extend(&tree->nodes, 1, err) && vec_extend(&tree->sums, 1, err) &&
              add_samples(b, selection, root, err);
    vec_free(&b->stacks);
    return ok;
}

/* Gives a sum to each node that ends no stack: its only child's, or else one of its own. */
static bool share_sums(struct tree *tree, whet_error *err)
{
    struct tree_node *nodes = tree->nodes.data;
    for (size_t i = tree->nodes.count; i-- > 1;) {
        if (nodes[i].ends_stack)
            continue;
        const struct tree_node *child = &nodes[nodes[i].first_child];
        if (nodes[i].first_child && !child->next_sibling) {
            nodes[i].sum = child->sum;
            continue;
        }
        nodes[i].sum = (uint32_t)tree->sums.count & MAX_NODES;
        if (!vec_push(&tree->sums, err, (struct tree_sum){0}))
            return false;
    }
    return true;
}

static void builder_free(struct builder *b)
{
    table_free(&b->frame_index);
    table_free(&b->node_index);
}

static bool build(struct builder *b, const struct selection *selection, enum tree_root root,
                  whet_error *err)
{
    bool ok = add_selection(b, selection, root, err);
    builder_free(b);
    if (!ok || !share_sums(b->tree, err))
        return false;
    tree_add_up(b->tree);
    return true;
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
    struct builder b = {.tree = tree, .simplify = simplify};
    b.leaves = leaves;
    return build(&b, selection, root, err);
}

bool tree_build_groups(struct tree *tree, const struct selection *selection,
                       const uint32_t *group_of, tree_simplify *simplify, whet_error *err)
{
    struct builder b = {.tree = tree, .simplify = simplify, .group_of = group_of};
    return build(&b, selection, TREE_NO_ROOT, err);
}

bool tree_build_pair(struct tree trees[2], const struct selection selections[2],
                     enum tree_root root, tree_simplify *simplify, whet_error *err)
{
    struct tree *first = &trees[0], *both = &trees[1];
    CLEANUP(builder_free) struct builder b = {.tree = both, .simplify = simplify};
    if (!add_selection(&b, &selections[0], root, err))
        return false;
    first->sums = both->sums;
    memset(&both->sums, 0, sizeof both->sums);
    if (!vec_extend(&both->sums, first->sums.count, err) || !build(&b, &selections[1], root, err) ||
        !vec_extend(&first->sums, both->sums.count, err))
        return false;
    for (size_t i = 0; i < both->nodes.count; i++)
        if (!vec_push(&first->nodes, err, both->nodes.data[i]))
            return false;
    for (size_t i = 0; i < both->frames.count; i++)
        if (!vec_push(&first->frames, err, both->frames.data[i]))
            return false;
    first->form = both->form;
    tree_add_up(first);
    return true;
}
