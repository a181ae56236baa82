/* SPDX-License-Identifier: MIT
 * Queries of a call tree that several views need. */
#pragma once

#include "profile/tree.h"

/* For qsort() of pointers to frames: by name, module, file, line, kind and inlining. No two frames
 * of a tree are equal in this order. */
int compare_frame_pointers(const void *left, const void *right);

/* Pointers to all of the tree's frames, sorted; for free(). NULL on failure. */
const struct frame **tree_sort_frames(const struct tree *tree,
                                      int (*compare)(const void *, const void *), whet_error *err);

/* The greatest common divisor of the nodes' self weights; 0 if they are all 0. */
uint64_t tree_common_divisor(const struct tree *tree);
