/* SPDX-License-Identifier: MIT
 * The string interner. */
#include "base/strings.h"

#include "base/vector.h"

static ALWAYS_INLINE bool is_same(whet_bytes a, whet_bytes b)
{
    return a.size == b.size && vector_equal(a.data, b.data, a.size);
}

static uint32_t find(const struct strings *strings, whet_bytes text, uint32_t hash)
{
    struct table_probe probe = table_find(&strings->index, hash);
    for (uint32_t id; table_next(&probe, &id);)
        if (is_same(strings_get(strings, id), text))
            return id;
    return 0;
}

uint32_t strings_find(const struct strings *strings, whet_bytes text)
{
    return find(strings, text, hash_bytes(text));
}

/* Each pass uses what the one before it has prefetched: slots, then items, then their text. */
static void find_some(const struct strings *strings, const struct strings_query *queries,
                      size_t count, uint32_t *ids)
{
    const whet_bytes *items = strings->items.data;
    for (size_t i = 0; i < count; i++)
        table_prefetch(&strings->index, queries[i].hash);
    for (size_t i = 0; i < count; i++) {
        struct table_probe probe = table_find(&strings->index, queries[i].hash);
        if ((ids[i] = table_guess(probe.table, probe.hash)) || table_next(&probe, &ids[i]))
            prefetch(&items[ids[i] - 1]);
        else
            ids[i] = 0;
        prefetch(queries[i].text);
    }
    for (size_t i = 0; i < count; i++)
        if (ids[i])
            prefetch(items[ids[i] - 1].data);
    for (size_t i = 0; i < count; i++) {
        whet_bytes text = strings_query_text(queries[i]);
        if (ids[i] && unlikely(!is_same(items[ids[i] - 1], text)))
            ids[i] = find(strings, text, queries[i].hash);
    }
}

void strings_find_all(const struct strings *strings, const struct strings_query *queries,
                      size_t count, uint32_t *ids)
{
    const size_t step = 128;
    for (size_t i = 0; !strings->index.count && i < count; i++)
        ids[i] = 0;
    for (size_t done = 0; strings->index.count && done < count; done += step)
        find_some(strings, queries + done, MIN(count - done, step), ids + done);
}

bool strings_intern(struct strings *strings, whet_bytes text, uint32_t *id, whet_error *err)
{
    uint32_t hash = hash_bytes(text);
    *id = text.size ? find(strings, text, hash) : 0;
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
