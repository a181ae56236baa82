/* SPDX-License-Identifier: MIT
 * Heap blocks and growing arrays that report exhaustion through a whet_error. */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "base/error.h"

/* `count` zeroed items, for free(). Zero items is a success, and not NULL. */
#define heap_new(type, count, err) ((type *)heap_allocate(count, sizeof(type), err))

void *heap_allocate(size_t count, size_t size, whet_error *err);

/* As heap_new(), for a block that will be written all over. Its pages are fetched at once, and are
 * huge where they can be, which costs a fraction of a fault for each. */
#define heap_new_dense(type, count, err) ((type *)heap_allocate_dense(count, sizeof(type), err))

void *heap_allocate_dense(size_t count, size_t size, whet_error *err);

/* Frees a pointer's block, or a VEC's items, when the variable goes out of scope. */
#define AUTO_FREE CLEANUP(heap_release)

static inline void heap_release(void *variable)
{
    free(*(void **)variable);
}

/* A growing array, empty when zeroed. The macros below evaluate `v` more than once. */
#define VEC(type)                                                                                  \
    struct {                                                                                       \
        __typeof__(type) *data; /* First, for AUTO_FREE. */                                        \
        size_t count, capacity;                                                                    \
    }

/* Makes room for `extra` more items; false on failure. */
#define vec_reserve(v, extra, err)                                                                 \
    (likely((v)->capacity - (v)->count >= (extra)) ||                                              \
     vec_grow(&(v)->data, &(v)->capacity, (v)->count, extra, sizeof(__typeof__(*(v)->data)), err))

/* Appends a value; false on failure. The value comes last so that it may be a compound literal. */
#define vec_push(v, err, ...)                                                                      \
    (vec_reserve(v, 1, err) && ((v)->data[(v)->count] = (__VA_ARGS__), (v)->count += 1, true))

/* Appends zeroed items until there are `size`; false on failure. */
#define vec_extend(v, size, err)                                                                   \
    (likely((v)->count >= (size)) ||                                                               \
     (vec_reserve(v, (size) - (v)->count, err) &&                                                  \
      (memset((v)->data + (v)->count, 0, ((size) - (v)->count) * sizeof *(v)->data),               \
       (v)->count = (size), true)))

/* Sorts by qsort() or qsort_r(), which must not be given the NULL of an empty array. */
#define vec_sort(v, compare)                                                                       \
    ((v)->count ? qsort((void *)(v)->data, (v)->count, sizeof *(v)->data, compare) : (void)0)
#define vec_sort_with(v, compare, context)                                                         \
    ((v)->count ? qsort_r((void *)(v)->data, (v)->count, sizeof *(v)->data, compare, context)      \
                : (void)0)

#define vec_free(v) (free((v)->data), (v)->data = NULL, (v)->count = (v)->capacity = 0)

bool vec_grow(void *data_field, size_t *capacity, size_t count, size_t extra, size_t item_size,
              whet_error *err);

/* A growing run of bytes. */
typedef VEC(uint8_t) byte_buffer;

bool buffer_append(byte_buffer *buffer, const void *data, size_t size, whet_error *err);
