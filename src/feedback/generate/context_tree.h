/* SPDX-License-Identifier: MIT
 * Calling contexts as a tree, each with a body, in which subtrees can move to the top. */
#pragma once

#include "feedback/feedback.h"

enum {
    CONTEXT_TREE_ROOT = 0,
};

struct context_node {
    struct feedback_body body; /* The name is set even if the node has no profile. */
    uint64_t site;             /* The call's site in the parent; 0 under the root. */
    uint32_t parent;
    uint32_t first_link; /* Private. */
    bool has_profile;
    bool is_gone; /* The node was merged into another. */
};

/* The tree. Zero it, then call context_tree_start(). A node's id exceeds its original parent's. */
struct context_tree {
    VEC(struct context_node) nodes;

    /* Private. */
    VEC(struct context_link) links;
    VEC(struct context_move) moves;
    struct table index;
};

bool context_tree_start(struct context_tree *tree, whet_error *err);

/* CONTEXT_TREE_ROOT if there is no such child. */
uint32_t context_tree_find(const struct context_tree *tree, uint32_t parent, uint64_t site,
                           uint32_t name);

/* Finds the child or adds it. Adding invalidates pointers to nodes. */
bool context_tree_child(struct context_tree *tree, uint32_t parent, uint64_t site, uint32_t name,
                        uint32_t *child, whet_error *err);

/* Returns the node's body, and marks the node as having a profile. */
static inline struct feedback_body *context_tree_body(struct context_tree *tree, uint32_t node)
{
    tree->nodes.data[node].has_profile = true;
    return &tree->nodes.data[node].body;
}

/* Yields a node's children, in no meaningful order. */
struct context_children {
    uint32_t parent, link;
};

static inline struct context_children context_tree_children(const struct context_tree *tree,
                                                            uint32_t parent)
{
    return (struct context_children){.parent = parent, .link = tree->nodes.data[parent].first_link};
}

bool context_tree_next(const struct context_tree *tree, struct context_children *children,
                       uint32_t *child);

/* How often the node's parent called it; 0 unless both have a profile. */
uint64_t context_tree_calls(const struct context_tree *tree, const struct feedback *f, uint32_t id);

/* Numbers the nodes by depth, site and name, so that nothing that follows depends on the order of
 * the input. No node may have moved yet. */
bool context_tree_renumber(struct context_tree *tree, const struct feedback *f, whet_error *err);

/* Moves the node `top` and its subtree under the root, and merges them with the nodes there. */
bool context_tree_promote(struct context_tree *tree, struct feedback *f, uint32_t top,
                          whet_error *err);

/* Moves each profile into `f`, under its context. */
bool context_tree_export(const struct context_tree *tree, struct feedback *f, whet_error *err);

void context_tree_free(struct context_tree *tree);
