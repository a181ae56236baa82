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
