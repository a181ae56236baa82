/* SPDX-License-Identifier: MIT
 * Numbers the distinct slices of one block of text. A worker does this while the block is in its
 * cache, so that the reader's own table is asked only once for each. */
#pragma once

#include "base/bytes.h"
#include "base/strings.h"
#include "base/vector.h"

/* Empty when zeroed. It borrows the text. */
struct slices {
    VEC(struct strings_query) items; /* In the order in which they first came. */
    struct table index;
};

/* `text` is shorter than 4 GiB. */
static ALWAYS_INLINE bool slices_intern(struct slices *slices, whet_bytes text, uint32_t *id,
                                        whet_error *err)
{
    uint32_t hash = hash_bytes(text);
    for (struct table_probe p = table_find(&slices->index, hash); table_next(&p, id);) {
        struct strings_query other = slices->items.data[*id];
        if (likely(other.size == text.size && vector_equal(other.text, text.data, text.size)))
            return true;
    }
    struct strings_query item = {.text = text.data, .size = (uint32_t)text.size, .hash = hash};
    return table_append(&slices->index, hash, &slices->items, id, err, item);
}

/* Blocks are alike, so this also makes the index large enough for the next to fill a third of it.
 * Most lookups then end at their first slot. */
static inline bool slices_clear(struct slices *slices, whet_error *err)
{
    size_t count = slices->items.count;
    slices->items.count = 0;
    table_clear(&slices->index);
    return table_reserve(&slices->index, 2 * count, err);
}

static inline void slices_free(struct slices *slices)
{
    vec_free(&slices->items);
    table_free(&slices->index);
}
