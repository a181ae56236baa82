/* SPDX-License-Identifier: MIT
 * The interpreter's state on x86-64: a thread's copy, and the cache of translated code. */
#pragma once

#include "base/table.h"
#include "runahead/x86_64/decode.h"
#include "runahead/x86_64/ops.h"

enum {
    CACHE_INSTRUCTIONS = 1 << 16,
    CACHE_BLOCK_BYTES = 16 << 20,
    CACHE_BUCKET_BITS = 14,
};

/* Code gets rewritten, and processes share addresses, so each burst compares a cached block with
 * the thread's bytes before first running it. */
struct code_cache {
    uint32_t burst;
    uint32_t blocks_used, count;              /* Of `blocks` in bytes, and of `items`. */
    uint32_t buckets[1 << CACHE_BUCKET_BITS]; /* By address. The latest to be found comes first. */
    struct decoder decoder;
    struct table index;                           /* Of `items`, by address. */
    struct instruction items[CACHE_INSTRUCTIONS]; /* Those of GENERAL ops. */
    _Alignas(BLOCK_ALIGNMENT) uint8_t blocks[CACHE_BLOCK_BYTES];
};

#define NO_PIECE UINT64_MAX

/* The way to a piece of the overlay that was lately accessed. */
struct shortcut {
    uint64_t piece; /* Its address divided by OVERLAY_PIECE. */
    uint8_t *bytes;
};

struct runahead {
    struct machine machine;

    /* Where a burst that is stopped stands: at `running` if there is one, or else at `op` of
     * `block` if there is one, or else at the machine's RIP. */
    const struct instruction *running;
    const struct op *op;
    struct block *block;

    struct runahead_branch *next_branch, *last_branch;
    struct shortcut shortcuts[2][256]; /* For reading and for writing. */
    _Alignas(BLOCK_ALIGNMENT) uint8_t cut_block[BLOCK_MOST_ROOM];
    struct code_cache cache;
};

/* Runs `first` and the blocks after it, until one ends past the machine's deadline or with
 * `next_branch` at `last_branch`. The flags must be short. */
void execute_blocks(struct runahead *r, struct block *first);

/* Convert the machine's status flags to and from its `short_flags`. */
void flags_shorten(struct machine *m);
void flags_widen(struct machine *m);

void shortcuts_forbid_writes(struct runahead *r, uint64_t address);

/* Call this before each burst. It empties a full cache. */
void block_cache_start_burst(struct code_cache *cache);

static ALWAYS_INLINE uint32_t *block_bucket(struct runahead *r, uint64_t address)
{
    return &r->cache.buckets[(address ^ address >> CACHE_BUCKET_BITS) % COUNT_OF(r->cache.buckets)];
}

static ALWAYS_INLINE struct block *block_at(struct code_cache *cache, uint32_t place)
{
    return (struct block *)(cache->blocks + place);
}

/* The slow path of block_cache_get(). */
struct block *block_cache_load(struct runahead *r, uint64_t address, uint32_t *link);

/* The block at `address`; ends the burst at that address if there is none. `*link` is the place of
 * the likely answer, and is updated to the actual one. */
static ALWAYS_INLINE struct block *block_cache_get(struct runahead *r, uint64_t address,
                                                   uint32_t *link)
{
    struct block *block = block_at(&r->cache, *link);
    if (likely(block->address == address && block->checked_burst == r->cache.burst))
        return block;
    r->op = NULL;
    r->machine.rip = address;
    return block_cache_load(r, address, link);
}
