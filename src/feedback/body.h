/* SPDX-License-Identifier: MIT
 * The storage of bodies, for code that fills them in bulk. */
#pragma once

#include "feedback/feedback.h"

/* Makes room in one of a body's arrays for `extra` more items, or is false. */
#define body_reserve(f, array, extra, err)                                                         \
    (likely((array)->capacity - (array)->count >= (extra)) ||                                      \
     body_grow(f, &(array)->data, &(array)->capacity, (array)->count, extra,                       \
               sizeof *(array)->data, err))

bool body_grow(struct feedback *f, void *data_field, uint32_t *capacity, size_t count, size_t extra,
               size_t item_size, whet_error *err);

/* An empty body to be inlined into `parent`, which does not hold it yet. */
struct feedback_body *body_new(struct feedback *f, const struct feedback_body *parent,
                               uint32_t name, whet_error *err);
