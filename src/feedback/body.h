/* SPDX-License-Identifier: MIT
 * The storage of bodies, for code that fills them in bulk. */
#pragma once

#include "feedback/feedback.h"

/* Makes room in one of a body's arrays for `extra` more items. False on failure. */
#define body_reserve(f, array, extra, err)                                                         \
    (likely((array)->capacity - (array)->count >= (extra)) ||                                      \
     body_grow(f, &(array)->data, &(array)->capacity, (array)->count, extra,                       \
               sizeof *(array)->data, err))

bool body_grow(struct feedback *f, void *data_field, uint32_t *capacity, size_t count, size_t extra,
               size_t item_size, whet_error *err);

/* An empty body to be inlined into `parent`, which does not hold it yet. */
struct feedback_body *body_new(struct feedback *f, const struct feedback_body *parent,
                               uint32_t name, whet_error *err);

static inline int body_compare_places(const struct feedback *f, uint64_t site_a, uint32_t name_a,
                                      uint64_t site_b, uint32_t name_b)
{
    return site_a != site_b ? COMPARE(site_a, site_b) : feedback_compare_names(f, name_a, name_b);
}

/* Appends to one of a body's arrays in any order, repeats allowed, until body_sort(). */
#define body_push(f, array, err, ...)                                                              \
    (body_reserve(f, array, 1, err) &&                                                             \
     ((array)->data[(array)->count] = (__VA_ARGS__), (array)->count += 1, true))

/* Appends another body's lines, targets and vtables, also out of order until body_sort(). */
bool body_append_counts(struct feedback *f, struct feedback_body *into,
                        const struct feedback_body *from, whet_error *err);

/* Sorts a body and all that was inlined into it, and sums repeated entries. */
bool body_sort(struct feedback *f, struct feedback_body *body, whet_error *err);

/* Calls body_sort() on every function. */
bool body_sort_all(struct feedback *f, whet_error *err);
