/* SPDX-License-Identifier: MIT
 * The string interner. */
#include "base/strings.h"

#include "base/bytes.h"

static uint32_t find(const struct strings *strings, whet_bytes text, uint32_t hash)
{
    struct table_probe probe = table_find(&strings->index, hash);
    for (uint32_t id; table_next(&probe, &id);)
        if (bytes_equal(strings_get(strings, id), text))
            return id;
    return 0;
}

uint32_t strings_find(const struct strings *strings, whet_bytes text)
{
    return find(strings, text, hash_bytes(text));
}

bool strings_intern(struct strings *strings, whet_bytes text, uint32_t *id, whet_error *err)
{
    uint32_t hash = hash_bytes(text);
    *id = find(strings, text, hash);
    if (*id || text.size == 0)
        return true;
    const char *copy = arena_string(&strings->arena, text, err);
    if (!copy || !vec_push(&strings->items, err, (whet_bytes){(const uint8_t *)copy, text.size}))
        return false;
    *id = (uint32_t)strings->items.count;
    return table_add(&strings->index, hash, *id, err);
}

void strings_free(struct strings *strings)
{
    vec_free(&strings->items);
    table_free(&strings->index);
    arena_free(&strings->arena);
}
