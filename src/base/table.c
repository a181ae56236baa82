/* SPDX-License-Identifier: MIT
 * Open addressing with linear probing, at most three quarters full. */
#include "base/table.h"

#include <sys/random.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    FIRST_SLOTS = 16,
    MAX_ITEMS = 1 << 30,
};

uint64_t hash_seed;

__attribute__((constructor)) static void choose_seed(void)
{
    if (getrandom(&hash_seed, sizeof hash_seed, GRND_NONBLOCK) < 0)
        hash_seed = (uintptr_t)&hash_seed;
}

uint32_t hash_bytes(whet_bytes bytes)
{
    return bytes.size ? (uint32_t)XXH3_64bits_withSeed(bytes.data, bytes.size, hash_seed) : 0;
}

static void place(struct table *table, struct table_slot slot)
{
    uint32_t position = slot.hash & table->mask;
    while (table->slots[position].entry)
        position = (position + 1) & table->mask;
    table->slots[position] = slot;
}

static bool grow(struct table *table, size_t size, whet_error *err)
{
    size_t old_size = table->slots ? (size_t)table->mask + 1 : 0;
    struct table grown = {heap_new_dense(struct table_slot, size, err), (uint32_t)(size - 1),
                          table->count};
    if (!grown.slots)
        return false;
    for (size_t i = 0; i < old_size; i++)
        if (table->slots[i].entry)
            place(&grown, table->slots[i]);
    free(table->slots);
    *table = grown;
    return true;
}

bool table_add(struct table *table, uint32_t hash, size_t id, whet_error *err)
{
    if (unlikely(id >= MAX_ITEMS || table->count >= MAX_ITEMS))
        return error_set(err, WHET_OVER_LIMIT, "more than %d distinct items in one table",
                         MAX_ITEMS);
    if (unlikely(!table->slots || table->count >= table->mask - table->mask / 4) &&
        !grow(table, MAX(2 * ((size_t)table->mask + 1), (size_t)FIRST_SLOTS), err))
        return false;
    place(table, (struct table_slot){hash, (uint32_t)id + 1});
    table->count++;
    return true;
}

bool table_reserve(struct table *table, size_t more, whet_error *err)
{
    size_t wanted = MIN(table->count + more, (size_t)MAX_ITEMS), size = FIRST_SLOTS;
    while (size - size / 4 <= wanted)
        size *= 2;
    return size <= (size_t)table->mask + 1 || grow(table, size, err);
}

void table_clear(struct table *table)
{
    if (table->slots)
        memset(table->slots, 0, ((size_t)table->mask + 1) * sizeof *table->slots);
    table->count = 0;
}

void table_free(struct table *table)
{
    free(table->slots);
    *table = (struct table){0};
}
