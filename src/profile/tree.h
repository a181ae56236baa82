/* SPDX-License-Identifier: MIT
 * The call tree of a selection, which every view walks. Each frame, inline or not, is a node, and
 * paths that the view shows alike are merged. */
#pragma once

#include "profile/frame.h"
#include "profile/select.h"

enum tree_root {
    TREE_NO_ROOT,
    TREE_PROCESS_ROOT,
    TREE_THREAD_ROOT,
    TREE_CGROUP_ROOT,
};

/* Node 0 stands for the whole selection and has no frame; as a link, 0 means none. A parent has a
 * lower index than its children, and siblings are in no particular order. */
struct tree_node {
    uint32_t parent, frame;
    uint32_t first_child, next_sibling;
    uint32_t sum : 31;       /* In `sums`. See tree_self() and tree_total(). */
    uint32_t ends_stack : 1; /* A sample ends here, though its weight may be 0. */
};

/* Most nodes have one child and end no stack. Those share the child's sum, and have only its total.
 */
struct tree_sum {
    struct amount self, total;
};

/* A call tree. Zeroed, it is empty. Its frames borrow their text from the profile. */
struct tree {
    VEC(struct frame) frames;
    VEC(struct tree_node) nodes;
    VEC(struct tree_sum) sums;
    struct weight_form form;
    struct arena arena;
};

static inline struct amount tree_self(const struct tree *tree, size_t node)
{
    const struct tree_node *n = &tree->nodes.data[node];
    return n->ends_stack ? tree->sums.data[n->sum].self : (struct amount){0};
}

static inline struct amount tree_total(const struct tree *tree, size_t node)
{
    return tree->sums.data[tree->nodes.data[node].sum].total;
}

/* Clears or rewrites the fields of a frame that a view does not show. Equal frames then merge. */
typedef bool tree_simplify(struct frame *frame, struct arena *arena, whet_error *err);

/* `simplify` is required; tree_by_function is the usual one. Free `tree` even after a failure. */
bool tree_build(struct tree *tree, const struct selection *selection, enum tree_root root,
                tree_simplify *simplify, whet_error *err);

/* As tree_build(). `leaves` gets the node in which each of the selection's samples ends. */
bool tree_build_with_leaves(struct tree *tree, const struct selection *selection,
                            enum tree_root root, tree_simplify *simplify, uint32_t *leaves,
                            whet_error *err);

/* A tree whose outermost nodes stand for groups of samples. `group_of` has a number above 0 for
 * each set of labels that a chosen sample has. */
bool tree_build_groups(struct tree *tree, const struct selection *selection,
                       const uint32_t *group_of, tree_simplify *simplify, whet_error *err);

/* The number of the group that an outermost node stands for. */
static inline uint32_t tree_group_of(const struct tree *tree, uint32_t node)
{
    return tree->frames.data[tree->nodes.data[node].frame].line;
}

/* Fails if no frame has a source file, or with `needs_lines` a line. */
bool tree_check_sources(const struct tree *tree, bool needs_lines, whet_error *err);

/* Two trees with the same nodes and frames, each with the amounts of its own selection. The
 * selections must have the same weight form. */
bool tree_build_pair(struct tree trees[2], const struct selection selections[2],
                     enum tree_root root, tree_simplify *simplify, whet_error *err);

/* Makes a tree of the same nodes and frames, which it borrows, so only its `sums` are to be freed.
 * They are zeroed. Set their `self`, and then call tree_add_up(). */
bool tree_borrow_shape(struct tree *out, const struct tree *tree, whet_error *err);

/* Sets the totals from the self amounts. */
void tree_add_up(struct tree *tree);

/* As tree_borrow_shape(), with the magnitude of each self weight, for drawing. */
bool tree_of_magnitudes(struct tree *out, const struct tree *tree, whet_error *err);

void tree_free(struct tree *tree);

/* Two ways to simplify: keep a frame's source line, or only its function. */
tree_simplify tree_by_line, tree_by_function;

/* For qsort() of pointers to frames: by name, module, file, line, kind and inlining. No two frames
 * of a tree are equal in this order. */
int compare_frame_pointers(const void *left, const void *right);

/* Pointers to all of the tree's frames, in that order or by `compare`; for free(). NULL on
 * failure. */
const struct frame **tree_sort_frames(const struct tree *tree, whet_error *err);
const struct frame **tree_sort_frames_by(const struct tree *tree,
                                         int (*compare)(const void *, const void *),
                                         whet_error *err);

/* The greatest common divisor of the nodes' self weights; 0 if they are all 0. */
uint64_t tree_common_divisor(const struct tree *tree);
