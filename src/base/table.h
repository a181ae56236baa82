/* SPDX-License-Identifier: MIT
 * A hash index over items that the caller keeps in an array of its own.
 *
 *     struct table_probe probe = table_find(&index, hash);
 *     for (uint32_t id; table_next(&probe, &id);)
 *         if (equal(items[id], key))
 *             return id;
 *     table_append(&index, hash, &items, &id, err, item);
 *
 * Hashes are seeded afresh in each process, so input cannot be made to collide. No output may
 * depend on their values. */
#pragma once

#include "base/memory.h"

extern uint64_t hash_seed;

uint32_t hash_bytes(whet_bytes bytes);

static inline uint32_t hash_pair(uint64_t a, uint64_t b)
{
    const uint64_t odd = 0x9e3779b97f4a7c15; /* 2^64 over the golden ratio. */
    uint64_t mixed = (a ^ hash_seed) * odd;
    mixed = (mixed ^ (mixed >> 32) ^ b) * odd;
    return (uint32_t)((mixed ^ (mixed >> 29)) * odd >> 32);
}

struct table_slot {
    uint32_t hash;
    uint32_t entry; /* The id plus one; 0 in a free slot. */
};

/* Empty when zeroed. */
struct table {
    struct table_slot *slots;
    uint32_t mask, count;
};

struct table_probe {
    const struct table *table;
    uint32_t hash, position;
};

static inline struct table_probe table_find(const struct table *table, uint32_t hash)
{
    return (struct table_probe){table, hash, hash};
}

/* Starts to load the slot at which a probe for this hash begins. A miss of the cache takes as long
 * as ten or more that overlap, so a batch of lookups should call this some items ahead. */
static ALWAYS_INLINE void table_prefetch(const struct table *table, uint32_t hash)
{
    if (likely(table->slots))
        prefetch(&table->slots[hash & table->mask]);
}

/* The id that a probe for this hash most likely finds, for prefetching its item; 0 if there is
 * none. Unlike a probe, it has no branch that is hard to predict. The table has slots. */
static ALWAYS_INLINE uint32_t table_guess(const struct table *table, uint32_t hash)
{
    struct table_slot first = table->slots[hash & table->mask];
    struct table_slot second = table->slots[(hash + 1) & table->mask];
    return ((first.entry - 1) & -(uint32_t)(first.hash == hash && first.entry)) |
           ((second.entry - 1) &
            -(uint32_t)(second.hash == hash && first.hash != hash && second.entry));
}

/* Yields each id that was added with the probe's hash. */
static inline bool table_next(struct table_probe *probe, uint32_t *id)
{
    const struct table *table = probe->table;
    if (unlikely(!table->slots))
        return false;
    for (;;) {
        struct table_slot slot = table->slots[probe->position++ & table->mask];
        if (!slot.entry)
            return false;
        if (slot.hash == probe->hash) {
            *id = slot.entry - 1;
            return true;
        }
    }
}

/* Fails with WHET_OVER_LIMIT past 2^30 items, so an id always fits 32 bits. */
bool table_add(struct table *table, uint32_t hash, size_t id, whet_error *err);

/* Appends a value to the VEC `items`, sets `*id` to its place, and indexes it; false on failure. */
#define table_append(table, hash, items, id, err, ...)                                             \
    (*(id) = (uint32_t)(items)->count,                                                             \
     vec_push(items, err, __VA_ARGS__) && table_add(table, hash, *(id), err))

/* Makes room for `more` items at once, which saves rehashing at each doubling. */
bool table_reserve(struct table *table, size_t more, whet_error *err);

/* Forgets every item but keeps the memory. */
void table_clear(struct table *table);

void table_free(struct table *table);
