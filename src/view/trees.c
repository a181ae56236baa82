/* SPDX-License-Identifier: MIT
 * Sorts a tree's frames, and finds what its weights have in common. */
#include "view/trees.h"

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
