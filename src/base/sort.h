/* SPDX-License-Identifier: MIT
 * Sorting and searching by a 64-bit key, such as an address or a time. The key is the first member
 * of each item. */
#pragma once

#include <string.h>

#include "base/error.h"

/* A stable sort in linear time. */
bool sort_by_key(void *items, size_t count, size_t item_size, whet_error *err);

static inline uint64_t sort_key(const void *items, size_t index, size_t item_size)
{
    uint64_t key;
    memcpy(&key, (const uint8_t *)items + index * item_size, sizeof key);
    return key;
}

/* How many of the sorted items have a key of at most `key`. */
static inline size_t sort_count_up_to(const void *items, size_t count, size_t item_size,
                                      uint64_t key)
{
    if (count == 0)
        return 0;
    size_t low = 0;
    for (size_t half; (half = count / 2) > 0; count -= half)
        low += sort_key(items, low + half, item_size) <= key ? half : 0;
    return low + (sort_key(items, low, item_size) <= key);
}

/* How many of the sorted items have a key below `key`. */
static inline size_t sort_count_below(const void *items, size_t count, size_t item_size,
                                      uint64_t key)
{
    return key ? sort_count_up_to(items, count, item_size, key - 1) : 0;
}
