/* SPDX-License-Identifier: MIT
 * Adds up a call tree's amounts, and compares its frames. */
#include "profile/tree.h"

#include <endian.h>

#include "base/sort.h"

enum {
    FEW_FRAMES = 8,
    LONGEST_KEYED_NAME = 128, /* Bounds the recursion. */
};

void tree_add_up(struct tree *tree)
{
    const struct tree_node *nodes = tree->nodes.data;
    struct tree_sum *sums = tree->sums.data;
    if (tree->sums.count == 0)
        return;
    for (size_t i = 0; i < tree->sums.count; i++)
        sums[i].total = sums[i].self;
    for (size_t i = tree->nodes.count; i-- > 1;) {
        if (i > 2 * (size_t)PREFETCH_DISTANCE) {
            prefetch(&nodes[nodes[i - 2 * (size_t)PREFETCH_DISTANCE].parent]);
            prefetch(&sums[nodes[nodes[i - PREFETCH_DISTANCE].parent].sum].total);
        }
        uint32_t own = nodes[i].sum, above = nodes[nodes[i].parent].sum;
        if (own != above)
            amount_add(&sums[above].total, sums[own].total);
    }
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

bool tree_borrow_shape(struct tree *out, const struct tree *tree, whet_error *err)
{
    *out = (struct tree){.frames = tree->frames, .nodes = tree->nodes};
    return vec_extend(&out->sums, tree->sums.count, err);
}

bool tree_of_magnitudes(struct tree *out, const struct tree *tree, whet_error *err)
{
    if (!tree_borrow_shape(out, tree, err))
        return false;
    for (size_t i = 0; i < tree->sums.count; i++) {
        struct amount self = tree->sums.data[i].self;
        self.weight = weight_magnitude(tree->form, self.weight);
        out->sums.data[i].self = self;
    }
    tree_add_up(out);
    return true;
}

void tree_free(struct tree *tree)
{
    vec_free(&tree->frames);
    vec_free(&tree->nodes);
    vec_free(&tree->sums);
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

struct keyed_frame {
    uint64_t key;
    const struct frame *frame;
};

/* Eight bytes of the name from `offset` on, padded with zeros, as a number that sorts like them. */
static uint64_t key_of(const struct frame *frame, size_t offset)
{
    whet_bytes rest = bytes_from(frame->name, offset);
    uint64_t key = 0;
    if (rest.size)
        memcpy(&key, rest.data, MIN(rest.size, sizeof key));
    return be64toh(key);
}

static int compare_keyed(const void *left, const void *right)
{
    return compare_frame_pointers(&((const struct keyed_frame *)left)->frame,
                                  &((const struct keyed_frame *)right)->frame);
}

/* Sorts frames whose names agree up to `offset`. Comparing two frames takes four misses of the
 * cache, so all but small groups are first split by the next bytes of their names. */
static bool sort_from(struct keyed_frame *items, size_t count, size_t offset, whet_error *err)
{
    if (count < FEW_FRAMES || offset > LONGEST_KEYED_NAME) {
        qsort(items, count, sizeof *items, compare_keyed);
        return true;
    }
    for (size_t i = 0; i < count; i++)
        items[i].key = key_of(items[i].frame, offset);
    if (!sort_by_key(items, count, sizeof *items, err))
        return false;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && items[end].key == items[first].key)
            end++;
        size_t next = items[first].key ? offset + sizeof items->key : SIZE_MAX;
        if (end - first > 1 && !sort_from(items + first, end - first, next, err))
            return false;
    }
    return true;
}

const struct frame **tree_sort_frames(const struct tree *tree, whet_error *err)
{
    size_t count = tree->frames.count;
    AUTO_FREE struct keyed_frame *items = heap_new(struct keyed_frame, count, err);
    for (size_t i = 0; items && i < count; i++)
        items[i].frame = &tree->frames.data[i];
    const struct frame **sorted = items && sort_from(items, count, 0, err)
                                      ? heap_new(const struct frame *, count, err)
                                      : NULL;
    for (size_t i = 0; sorted && i < count; i++)
        sorted[i] = items[i].frame;
    return sorted;
}

const struct frame **tree_sort_frames_by(const struct tree *tree,
                                         int (*compare)(const void *, const void *),
                                         whet_error *err)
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
    for (size_t i = 0; i < tree->sums.count && divisor != 1; i++) {
        uint64_t weight = weight_magnitude(tree->form, tree->sums.data[i].self.weight);
        for (uint64_t rest; weight; divisor = weight, weight = rest)
            rest = divisor % weight;
    }
    return divisor;
}
