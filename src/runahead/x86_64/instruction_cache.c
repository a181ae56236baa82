/* SPDX-License-Identifier: MIT
 * Finds, validates and decodes cached instructions. They are stored in the order of first use. */
#include "runahead/x86_64/interpreter.h"

#include <emmintrin.h>

static bool is_full(const struct instruction_cache *cache)
{
    return cache->count == INSTRUCTION_CACHE_SIZE || native_is_full(&cache->decoder.stubs);
}

void instruction_cache_start_burst(struct instruction_cache *cache)
{
    if (cache->count == 0 || is_full(cache) || cache->burst == UINT32_MAX) {
        table_clear(&cache->index);
        memset(cache->items, 0, cache->count * sizeof *cache->items);
        cache->decoder.stubs.used = cache->burst = 0;
        cache->count = 1;
    }
    cache->burst++;
}

/* The thread's bytes from `address` to the end of the piece; empty if not executable. The piece
 * becomes read-only, so that a store ends the burst: its instructions are not compared again. */
static whet_bytes executable_bytes(struct machine *m, uint64_t address)
{
    struct overlay_piece *piece = overlay_home_slot(m->memory, address);
    if (!piece->used || address - piece->address >= OVERLAY_PIECE)
        piece = overlay_piece(m->memory, address);
    if (!piece || !(piece->access & OVERLAY_EXECUTE))
        return (whet_bytes){0};
    piece->access &= (uint8_t)~OVERLAY_WRITE;
    return bytes_from((whet_bytes){m->memory->bytes[piece->number], OVERLAY_PIECE},
                      address - piece->address);
}

static ALWAYS_INLINE bool matches(const struct instruction *in, uint64_t address, whet_bytes bytes)
{
    if (in->address != address || !in->length || in->length > bytes.size)
        return false;
    if (unlikely(bytes.size < sizeof(__m128i)))
        return memcmp(in->bytes, bytes.data, in->length) == 0;
    __m128i equal = _mm_cmpeq_epi8(_mm_loadu_si128((const void *)in->bytes),
                                   _mm_loadu_si128((const void *)bytes.data));
    return __builtin_ctz(~(unsigned)_mm_movemask_epi8(equal)) >= in->length;
}

static uint32_t find_or_decode(struct instruction_cache *cache, struct machine *m, uint64_t address,
                               whet_bytes bytes)
{
    uint32_t hash = hash_pair(address, 0), number;
    for (struct table_probe probe = table_find(&cache->index, hash); table_next(&probe, &number);)
        if (matches(&cache->items[number], address, bytes))
            return number;
    whet_error ignored;
    if (is_full(cache))
        machine_stop(m, RUNAHEAD_LIMIT);
    if (!decoder_decode(&cache->decoder, bytes, address, &cache->items[cache->count]))
        machine_stop(m, bytes.size < ZYDIS_MAX_INSTRUCTION_LENGTH ? RUNAHEAD_MEMORY
                                                                  : RUNAHEAD_UNSUPPORTED);
    if (!table_add(&cache->index, hash, cache->count, &ignored))
        machine_stop(m, RUNAHEAD_LIMIT);
    return cache->count++;
}

struct instruction *instruction_cache_load(struct instruction_cache *cache, struct machine *m,
                                           uint64_t address, uint32_t *link)
{
    whet_bytes bytes = executable_bytes(m, address);
    if (bytes.size == 0)
        machine_refuse_memory(m);
    if (!matches(&cache->items[*link], address, bytes)) {
        /* The instruction may continue in the next piece. */
        uint8_t joined[2 * ZYDIS_MAX_INSTRUCTION_LENGTH];
        if (bytes.size < ZYDIS_MAX_INSTRUCTION_LENGTH) {
            whet_bytes more = executable_bytes(m, address + bytes.size);
            memcpy(joined, bytes.data, bytes.size);
            if (more.size)
                memcpy(joined + bytes.size, more.data, ZYDIS_MAX_INSTRUCTION_LENGTH);
            bytes =
                (whet_bytes){joined, bytes.size + (more.size ? ZYDIS_MAX_INSTRUCTION_LENGTH : 0)};
        }
        *link = find_or_decode(cache, m, address, bytes);
    }
    cache->items[*link].checked_burst = cache->burst;
    return &cache->items[*link];
}
