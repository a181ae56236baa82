/* SPDX-License-Identifier: MIT
 * Finds, validates and builds cached blocks. They are stored in the order of first use. */
#include "runahead/x86_64/interpreter.h"

#include <emmintrin.h>

enum {
    LONGEST_SEARCH = 16, /* In a bucket, which code that is often rewritten would fill. */
};

static bool is_full(const struct code_cache *cache)
{
    return cache->count == CACHE_INSTRUCTIONS || native_is_full(&cache->decoder.stubs) ||
           cache->blocks_used + BLOCK_MOST_ROOM > CACHE_BLOCK_BYTES;
}

void block_cache_start_burst(struct code_cache *cache)
{
    if (cache->blocks_used == 0 || is_full(cache) || cache->burst == UINT32_MAX) {
        table_clear(&cache->index);
        memset(cache->buckets, 0, sizeof cache->buckets);
        cache->decoder.stubs.used = cache->burst = cache->count = 0;
        cache->blocks_used = sizeof(struct block); /* The first is empty, and never matches. */
    }
    cache->burst++;
}

/* The thread's bytes from `address` to the end of the piece; empty if not executable. The piece
 * becomes read-only, so that a store ends the burst: its blocks are not compared again. */
static ALWAYS_INLINE whet_bytes executable_bytes(struct runahead *r, uint64_t address)
{
    struct overlay *memory = r->machine.memory;
    struct overlay_piece *piece = overlay_home_slot(memory, address);
    if (!piece->used || address - piece->address >= OVERLAY_PIECE)
        piece = overlay_piece(memory, address);
    if (!piece || !(piece->access & OVERLAY_EXECUTE))
        return (whet_bytes){0};
    if (piece->access & OVERLAY_WRITE) {
        piece->access &= (uint8_t)~OVERLAY_WRITE;
        shortcuts_forbid_writes(r, address);
    }
    size_t offset = address - piece->address;
    return (whet_bytes){memory->bytes[piece->number] + offset, OVERLAY_PIECE - offset};
}

/* Reads up to 15 bytes too many, for which blocks and the overlay leave room. */
static ALWAYS_INLINE bool are_equal(const uint8_t *a, const uint8_t *b, size_t size)
{
    for (size_t at = 0;; at += sizeof(__m128i)) {
        __m128i equal = _mm_cmpeq_epi8(_mm_loadu_si128((const void *)(a + at)),
                                       _mm_loadu_si128((const void *)(b + at)));
        size_t same = (size_t)__builtin_ctz(~(unsigned)_mm_movemask_epi8(equal));
        if (at + same >= size || same < sizeof(__m128i))
            return at + same >= size;
    }
}

static ALWAYS_INLINE bool matches(struct block *block, uint64_t address, whet_bytes code)
{
    return block->address == address && block->size - 1u < code.size &&
           are_equal(block_bytes(block), code.data, block->size);
}

/* NULL if `code` does not start with a whole, valid instruction, or if the cache is full. */
static const struct instruction *find_or_decode(struct code_cache *cache, uint64_t address,
                                                whet_bytes code)
{
    uint32_t hash = hash_pair(address, 0), number;
    for (struct table_probe probe = table_find(&cache->index, hash); table_next(&probe, &number);) {
        const struct instruction *in = &cache->items[number];
        if (in->address == address && in->length <= code.size &&
            memcmp(in->bytes, code.data, in->length) == 0)
            return in;
    }
    whet_error ignored;
    if (is_full(cache) ||
        !decoder_decode(&cache->decoder, code, address, &cache->items[cache->count]) ||
        !table_add(&cache->index, hash, cache->count, &ignored))
        return NULL;
    return &cache->items[cache->count++];
}

/* `code` is followed by enough bytes for translate(). */
static bool translate_any(struct code_cache *cache, uint64_t address, whet_bytes code,
                          unsigned offset, struct translation *out, bool *ends_block)
{
    code = (whet_bytes){.data = code.data + offset, .size = code.size - offset};
    if (cache->decoder.translates && translate(code.data, offset, out)) {
        *ends_block = out->flow != FLOW_NEXT;
        return out->length <= code.size;
    }
    const struct instruction *in = find_or_decode(cache, address + offset, code);
    if (!in)
        return false;
    *ends_block = in->flow != FLOW_NEXT || in->run == x86_run_stop;
    *out = (struct translation){
        .ops = {{.kind = OP_GENERAL, .immediate = (int32_t)(in - cache->items)},
                {.kind = OP_FOLLOW, .base = NO_REGISTER}},
        .op_count = in->flow == FLOW_NEXT ? 1 : 2,
        .length = in->length,
        .flow = in->flow};
    return true;
}

static struct block *build(struct runahead *r, uint64_t address, whet_bytes found)
{
    struct code_cache *cache = &r->cache;
    if (is_full(cache))
        machine_stop(&r->machine, RUNAHEAD_LIMIT);
    uint8_t copy[BLOCK_MOST_BYTES + TRANSLATE_READS] = {0}, offsets[BLOCK_MOST_OPS];
    whet_bytes code = {.data = copy, .size = MIN(found.size, (size_t)BLOCK_MOST_BYTES)};
    memcpy(copy, found.data, code.size);
    struct block *block = block_at(cache, cache->blocks_used);
    *block = (struct block){.address = address};
    struct translation next;
    for (bool is_over = false; !is_over &&
                               block->op_count + MOST_OPS_OF_INSTRUCTION < BLOCK_MOST_OPS &&
                               translate_any(cache, address, code, block->size, &next, &is_over);) {
        memcpy(block->ops + block->op_count, next.ops, sizeof next.ops);
        memset(offsets + block->op_count, block->size, MOST_OPS_OF_INSTRUCTION);
        block->op_count += next.op_count;
        block->instruction_count++;
        block->last_offset = block->size;
        block->size += next.length;
        block->flow = next.flow;
    }
    if (block->size == 0 && is_full(cache))
        machine_stop(&r->machine, RUNAHEAD_LIMIT);
    if (block->size == 0)
        machine_stop(&r->machine, code.size < ZYDIS_MAX_INSTRUCTION_LENGTH ? RUNAHEAD_MEMORY
                                                                           : RUNAHEAD_UNSUPPORTED);
    if (block->flow == FLOW_NEXT) {
        offsets[block->op_count] = block->size;
        block->ops[block->op_count++] = (struct op){.kind = OP_FALL};
    }
    for (struct op *op = block->ops + block->op_count - 1; op > block->ops; op--)
        op[-1].kind = op_paired(op[-1].kind, op->kind);
    memcpy(block_offsets(block), offsets, block->op_count);
    const uint8_t *end = mempcpy(block_bytes(block), copy, block->size);
    cache->blocks_used = (uint32_t)align_up((uint64_t)(end - cache->blocks), BLOCK_ALIGNMENT);
    return block;
}

/* Puts the block at the front of its bucket, and returns its place. */
static __attribute__((noinline)) uint32_t find_or_build(struct runahead *r, uint64_t address,
                                                        whet_bytes code)
{
    /* The first instruction may continue in the next piece. */
    uint8_t joined[4 * ZYDIS_MAX_INSTRUCTION_LENGTH] = {0};
    if (code.size < ZYDIS_MAX_INSTRUCTION_LENGTH) {
        whet_bytes more = executable_bytes(r, address + code.size);
        memcpy(joined, code.data, code.size);
        if (more.size)
            memcpy(joined + code.size, more.data, ZYDIS_MAX_INSTRUCTION_LENGTH);
        code = (whet_bytes){joined, code.size + (more.size ? ZYDIS_MAX_INSTRUCTION_LENGTH : 0)};
    }
    uint32_t *first = block_bucket(r, address), *link = first;
    struct block *block = NULL;
    for (int tries = 0; *link && !block && tries < LONGEST_SEARCH; tries++) {
        struct block *candidate = block_at(&r->cache, *link);
        if (matches(candidate, address, code)) {
            block = candidate;
            *link = block->next_in_bucket;
        }
        link = &candidate->next_in_bucket;
    }
    block = block ? block : build(r, address, code);
    block->next_in_bucket = *first;
    return *first = (uint32_t)((uint8_t *)block - r->cache.blocks);
}

struct block *block_cache_load(struct runahead *r, uint64_t address, uint32_t *link)
{
    whet_bytes code = executable_bytes(r, address);
    if (code.size == 0)
        machine_refuse_memory(&r->machine);
    if (!matches(block_at(&r->cache, *link), address, code))
        *link = find_or_build(r, address, code);
    struct block *block = block_at(&r->cache, *link);
    block->checked_burst = r->cache.burst;
    return block;
}
