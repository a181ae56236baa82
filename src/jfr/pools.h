/* SPDX-License-Identifier: MIT
 * Constant pools: values such as threads, classes and stacks, to which events refer by key. */
#pragma once

#include "jfr/chunk.h"

/* The entries that one checkpoint adds to a type's pool. */
struct jfr_piece {
    struct jfr_piece *next;
    size_t count;
    whet_bytes entries; /* Each is a key and a value. */
};

struct jfr_entry {
    uint64_t key;
    whet_bytes bytes;
    whet_jfr_value *value; /* NULL until the entry is decoded. */
    uint32_t note;         /* For the reader of the chunk. It starts as 0. */
};

/* Follows the chain of checkpoints, and gives each type the pieces of its pool. */
bool jfr_pools_find(struct jfr_chunk *chunk, whet_error *err);

void jfr_pool_index(struct jfr_chunk *chunk, whet_jfr_type *type);

/* NULL if the pool has no such key, as is usual for key 0. */
static ALWAYS_INLINE struct jfr_entry *jfr_pool_find(struct jfr_chunk *chunk, whet_jfr_type *type,
                                                     uint64_t key)
{
    const struct jfr_pool *pool = &type->pool;
    if (unlikely(pool->pieces != NULL))
        jfr_pool_index(chunk, type);
    struct table_probe probe = table_find(&pool->index, hash_pair(key, 0));
    for (uint32_t index; table_next(&probe, &index);)
        if (pool->entries[index].key == key)
            return &pool->entries[index];
    return NULL;
}

/* As jfr_pool_find() for each type and key, but with their misses of the cache overlapped. A NULL
 * type has no entries. */
void jfr_pool_find_all(struct jfr_chunk *chunk, whet_jfr_type *const *types, const uint64_t *keys,
                       size_t count, struct jfr_entry **entries);
