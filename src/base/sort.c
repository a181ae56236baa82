/* SPDX-License-Identifier: MIT
 * A least-significant-digit radix sort that skips the bytes in which no two keys differ. */
#include "base/sort.h"

#include "base/memory.h"

enum {
    FEW_ITEMS = 32, /* Below this, counting 256 buckets a byte costs more than inserting. */
    SMALL_ITEM = 64,
};

static ALWAYS_INLINE void insertion_sort(uint8_t *items, size_t count, size_t size)
{
    uint8_t moving[SMALL_ITEM];
    for (size_t i = 1; i < count; i++) {
        size_t place = sort_count_up_to(items, i, size, sort_key(items, i, size));
        memcpy(moving, items + i * size, size);
        memmove(items + (place + 1) * size, items + place * size, (i - place) * size);
        memcpy(items + place * size, moving, size);
    }
}

static ALWAYS_INLINE void distribute(const uint8_t *from, uint8_t *to, size_t count, size_t size,
                                     unsigned shift)
{
    size_t next[256] = {0};
    for (size_t i = 0; i < count; i++)
        next[(uint8_t)(sort_key(from, i, size) >> shift)]++;
    for (size_t digit = 0, start = 0; digit < 256; digit++) {
        start += next[digit];
        next[digit] = start - next[digit];
    }
    for (size_t i = 0; i < count; i++)
        memcpy(to + next[(uint8_t)(sort_key(from, i, size) >> shift)]++ * size, from + i * size,
               size);
}

static ALWAYS_INLINE bool sort_items(uint8_t *items, size_t count, size_t size, whet_error *err)
{
    uint64_t differing = 0;
    bool sorted = true;
    for (size_t i = 1; i < count; i++) {
        uint64_t before = sort_key(items, i - 1, size), key = sort_key(items, i, size);
        differing |= before ^ key;
        sorted &= before <= key;
    }
    if (sorted)
        return true;
    if (count < FEW_ITEMS && size <= SMALL_ITEM) {
        insertion_sort(items, count, size);
        return true;
    }
    uint8_t *spare = malloc(count * size);
    if (!spare)
        return error_no_memory(err);
    uint8_t *from = items, *to = spare;
    for (unsigned shift = 0; shift < 64; shift += 8) {
        if (!(uint8_t)(differing >> shift))
            continue;
        distribute(from, to, count, size, shift);
        from = to;
        to = from == items ? spare : items;
    }
    if (from != items)
        memcpy(items, from, count * size);
    free(spare);
    return true;
}

bool sort_by_key(void *items, size_t count, size_t item_size, whet_error *err)
{
    /* With a constant size, moving an item is a few instructions instead of a call. */
    switch (item_size) {
    case 8:
        return sort_items(items, count, 8, err);
    case 16:
        return sort_items(items, count, 16, err);
    case 24:
        return sort_items(items, count, 24, err);
    default:
        return sort_items(items, count, item_size, err);
    }
}
