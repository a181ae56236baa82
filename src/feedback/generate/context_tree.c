/* SPDX-License-Identifier: MIT
 * A node that moves gets a new link from its parent and a new entry in the index. The old link and
 * entry stay, and are recognized as stale because the node's parent no longer matches them. */
#include "feedback/generate/context_tree.h"

#include "feedback/body.h"

struct context_link {
    uint32_t node, next; /* `next` counts from 1. */
};

struct context_move {
    uint32_t node, new_parent;
};

static uint32_t hash_child(uint32_t parent, uint64_t site, uint32_t name)
{
    return hash_pair(site, (uint64_t)parent << 32 | name);
}

bool context_tree_start(struct context_tree *tree, whet_error *err)
{
    return vec_extend(&tree->nodes, 1, err);
}

uint32_t context_tree_find(const struct context_tree *tree, uint32_t parent, uint64_t site,
                           uint32_t name)
{
    struct table_probe probe = table_find(&tree->index, hash_child(parent, site, name));
    for (uint32_t id; table_next(&probe, &id);) {
        const struct context_node *node = &tree->nodes.data[id];
        if (node->parent == parent && node->site == site && node->body.name == name &&
            !node->is_gone)
            return id;
    }
    return CONTEXT_TREE_ROOT;
}

static bool attach(struct context_tree *tree, uint32_t id, uint32_t parent, uint64_t site,
                   whet_error *err)
{
    struct context_node *nodes = tree->nodes.data;
    nodes[id].parent = parent;
    nodes[id].site = site;
    if (!table_add(&tree->index, hash_child(parent, site, nodes[id].body.name), id, err) ||
        !vec_push(&tree->links, err,
                  (struct context_link){.node = id, .next = nodes[parent].first_link}))
        return false;
    nodes[parent].first_link = (uint32_t)tree->links.count;
    return true;
}

bool context_tree_child(struct context_tree *tree, uint32_t parent, uint64_t site, uint32_t name,
                        uint32_t *child, whet_error *err)
{
    if ((*child = context_tree_find(tree, parent, site, name)))
        return true;
    *child = (uint32_t)tree->nodes.count;
    return vec_push(&tree->nodes, err, (struct context_node){.body.name = name}) &&
           attach(tree, *child, parent, site, err);
}

bool context_tree_next(const struct context_tree *tree, struct context_children *children,
                       uint32_t *child)
{
    while (children->link) {
        struct context_link link = tree->links.data[children->link - 1];
        const struct context_node *node = &tree->nodes.data[link.node];
        children->link = link.next;
        *child = link.node;
        if (node->parent == children->parent && !node->is_gone)
            return true;
    }
    return false;
}

uint64_t context_tree_calls(const struct context_tree *tree, const struct feedback *f, uint32_t id)
{
    const struct context_node *node = &tree->nodes.data[id];
    const struct context_node *caller = &tree->nodes.data[node->parent];
    if (!node->has_profile || !caller->has_profile)
        return 0;
    uint64_t calls = feedback_head_estimate(f, &node->body);
    struct feedback_target *targets;
    for (size_t i = feedback_targets_at(&caller->body.targets, node->site, &targets); i-- > 0;)
        calls = targets[i].name == node->body.name ? MAX(calls, targets[i].count) : calls;
    return calls;
}

struct ordering {
    const struct context_node *nodes;
    const struct feedback *f;
};

static int compare_siblings(const void *left, const void *right, void *context)
{
    const struct ordering *o = context;
    const struct context_node *a = &o->nodes[*(const uint32_t *)left];
    const struct context_node *b = &o->nodes[*(const uint32_t *)right];
    return body_compare_places(o->f, a->site, a->body.name, b->site, b->body.name);
}

bool context_tree_renumber(struct context_tree *tree, const struct feedback *f, whet_error *err)
{
    struct ordering ordering = {.nodes = tree->nodes.data, .f = f};
    struct context_tree new = {0};
    AUTO_FREE uint32_t *old_of = heap_new(uint32_t, tree->nodes.count, err);
    bool ok =
        old_of && vec_reserve(&new.nodes, tree->nodes.count, err) && context_tree_start(&new, err);
    for (uint32_t parent = 0; ok && parent < new.nodes.count; parent++) {
        uint32_t first = (uint32_t)new.nodes.count, end = first;
        struct context_children children = context_tree_children(tree, old_of[parent]);
        for (uint32_t child; context_tree_next(tree, &children, &child);)
            old_of[end++] = child;
        qsort_r(old_of + first, end - first, sizeof *old_of, compare_siblings, &ordering);
        for (uint32_t id = first; ok && id < end; id++) {
            struct context_node node = tree->nodes.data[old_of[id]];
            node.first_link = 0;
            ok = vec_push(&new.nodes, err, node) && attach(&new, id, parent, node.site, err);
        }
    }
    context_tree_free(tree);
    *tree = new;
    return ok;
}

static bool absorb(struct context_node *into, const struct context_node *from, struct feedback *f,
                   whet_error *err)
{
    if (!from->has_profile)
        return true;
    if (!into->has_profile) {
        into->body = from->body;
        return into->has_profile = true;
    }
    into->body.attributes |= from->body.attributes & FEEDBACK_SHOULD_BE_INLINED;
    return feedback_merge_body(f, &into->body, &from->body, err);
}

bool context_tree_promote(struct context_tree *tree, struct feedback *f, uint32_t top,
                          whet_error *err)
{
    tree->moves.count = 0;
    if (!vec_push(&tree->moves, err,
                  (struct context_move){.node = top, .new_parent = CONTEXT_TREE_ROOT}))
        return false;
    while (tree->moves.count) {
        struct context_move move = tree->moves.data[--tree->moves.count];
        struct context_node *node = &tree->nodes.data[move.node];
        uint64_t site = move.new_parent ? node->site : 0;
        uint32_t there = context_tree_find(tree, move.new_parent, site, node->body.name);
        if (!there) {
            if (!attach(tree, move.node, move.new_parent, site, err))
                return false;
            continue;
        }
        node->is_gone = true;
        if (!absorb(&tree->nodes.data[there], node, f, err))
            return false;
        node->has_profile = false;
        struct context_children children = context_tree_children(tree, move.node);
        for (uint32_t child; context_tree_next(tree, &children, &child);)
            if (!vec_push(&tree->moves, err,
                          (struct context_move){.node = child, .new_parent = there}))
                return false;
    }
    return true;
}

bool context_tree_export(const struct context_tree *tree, struct feedback *f, whet_error *err)
{
    AUTO_FREE feedback_frames frames = {0};
    const struct context_node *nodes = tree->nodes.data;
    for (uint32_t id = 1; id < tree->nodes.count; id++) {
        if (!nodes[id].has_profile)
            continue;
        size_t depth = 0;
        for (uint32_t at = id; at; at = nodes[at].parent)
            depth++;
        if (!vec_reserve(&frames, depth, err))
            return false;
        uint64_t site = 0;
        for (uint32_t at = id, i = (uint32_t)depth; at;
             site = nodes[at].site, at = nodes[at].parent)
            frames.data[--i] = (struct feedback_frame){.name = nodes[at].body.name, .site = site};
        struct feedback_function *function = feedback_context(f, frames.data, depth, err);
        if (!function)
            return false;
        function->body = nodes[id].body;
    }
    return true;
}

void context_tree_free(struct context_tree *tree)
{
    vec_free(&tree->nodes);
    vec_free(&tree->links);
    vec_free(&tree->moves);
    table_free(&tree->index);
}
