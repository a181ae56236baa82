/* SPDX-License-Identifier: MIT
 * Interned strings: equal text has one id. Id 0 is the empty string. */
#pragma once

#include "base/arena.h"
#include "base/table.h"

/* Empty when zeroed. */
struct strings {
    VEC(whet_bytes) items; /* Id 1 comes first. */
    struct table index;
    struct arena arena;
};

/* Copies `text` if it is new. */
bool strings_intern(struct strings *strings, whet_bytes text, uint32_t *id, whet_error *err);

/* The id of `text`; 0 if it was never interned. */
uint32_t strings_find(const struct strings *strings, whet_bytes text);

/* A text to look up in a batch. */
struct strings_query {
    const uint8_t *text;
    uint32_t size;
    uint32_t hash; /* From hash_bytes(). */
};

static inline whet_bytes strings_query_text(struct strings_query query)
{
    return (whet_bytes){query.text, query.size};
}

/* As strings_find() for each query, but with their misses of the cache overlapped. */
void strings_find_all(const struct strings *strings, const struct strings_query *queries,
                      size_t count, uint32_t *ids);

/* The text has a NUL after it, and stays in place until strings_free(). */
static inline whet_bytes strings_get(const struct strings *strings, uint32_t id)
{
    return id ? strings->items.data[id - 1] : (whet_bytes){(const uint8_t *)"", 0};
}

/* One more than the highest id. */
static inline size_t strings_count(const struct strings *strings)
{
    return strings->items.count + 1;
}

void strings_free(struct strings *strings);
