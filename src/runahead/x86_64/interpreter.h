/* SPDX-License-Identifier: MIT
 * The interpreter's state on x86-64: a thread's copy, and the cache of decoded instructions. */
#pragma once

#include "base/table.h"
#include "runahead/x86_64/decode.h"

enum {
    INSTRUCTION_CACHE_SIZE = 1 << 18,
};

/* The decoded instructions. Code gets rewritten, and processes share addresses, so each burst
 * compares a cached instruction with the thread's bytes before first running it. */
struct instruction_cache {
    struct decoder decoder;
    struct table index;
    uint32_t burst, count;
    /* Item 0 is a placeholder that never matches. */
    struct instruction items[INSTRUCTION_CACHE_SIZE];
};

struct runahead {
    struct machine machine;
    const struct instruction *running; /* NULL while the next instruction is being fetched. */
    struct instruction_cache cache;
};

/* Call this before each burst. It empties a full cache. */
void instruction_cache_start_burst(struct instruction_cache *cache);

/* The slow path of instruction_cache_get(). */
struct instruction *instruction_cache_load(struct instruction_cache *cache, struct machine *m,
                                           uint64_t address, uint32_t *link);

/* The instruction at `address`; ends the burst if there is none. `*link` is the index of the likely
 * answer, and is updated to the actual one. */
static ALWAYS_INLINE struct instruction *instruction_cache_get(struct instruction_cache *cache,
                                                               struct machine *m, uint64_t address,
                                                               uint32_t *link)
{
    struct instruction *in = &cache->items[*link];
    if (likely(in->address == address && in->checked_burst == cache->burst))
        return in;
    return instruction_cache_load(cache, m, address, link);
}
