/* SPDX-License-Identifier: MIT
 * Instructions lie in the order in which they first ran. A full cache is emptied. */
#include "runahead/x86_64/code.h"

#include <emmintrin.h>

static bool is_full(const struct code *code)
{
    return code->count == CODE_MAX_INSTRUCTIONS || native_is_full(&code->decoder.stubs);
}

void code_start_burst(struct code *code)
{
    if (code->count == 0 || is_full(code) || code->burst == UINT32_MAX) {
        table_clear(&code->index);
        memset(code->items, 0, code->count * sizeof *code->items);
        code->decoder.stubs.used = code->burst = 0;
        code->count = 1;
    }
    code->burst++;
}

/* The thread's bytes from there to the end of the piece. A store to it must now end the burst, as
 * its instructions will not be compared again. */
static whet_bytes executable_bytes(struct machine *m, uint64_t address)
{
    struct overlay_piece *piece = overlay_first_slot(m->memory, address);
    if (!piece->used || address - piece->address >= OVERLAY_PIECE)
        piece = overlay_piece(m->memory, address);
    if (!piece || !(piece->access & OVERLAY_EXECUTE))
        return (whet_bytes){0};
    piece->access &= (uint8_t)~OVERLAY_WRITE;
    return bytes_from((whet_bytes){m->memory->bytes[piece->number], OVERLAY_PIECE},
                      address - piece->address);
}

static ALWAYS_INLINE bool is_current(const struct instruction *in, uint64_t address,
                                     whet_bytes bytes)
{
    if (in->address != address || !in->length || in->length > bytes.size)
        return false;
    if (unlikely(bytes.size < sizeof(__m128i)))
        return memcmp(in->bytes, bytes.data, in->length) == 0;
    __m128i equal = _mm_cmpeq_epi8(_mm_loadu_si128((const void *)in->bytes),
                                   _mm_loadu_si128((const void *)bytes.data));
    return __builtin_ctz(~(unsigned)_mm_movemask_epi8(equal)) >= in->length;
}

static uint32_t find_or_decode(struct code *code, struct machine *m, uint64_t address,
                               whet_bytes bytes)
{
    uint32_t hash = hash_pair(address, 0), number;
    for (struct table_probe probe = table_find(&code->index, hash); table_next(&probe, &number);)
        if (is_current(&code->items[number], address, bytes))
            return number;
    whet_error ignored;
    if (is_full(code))
        machine_stop(m, RUNAHEAD_LIMIT);
    if (!decoder_decode(&code->decoder, bytes, address, &code->items[code->count]))
        machine_stop(m, bytes.size < ZYDIS_MAX_INSTRUCTION_LENGTH ? RUNAHEAD_MEMORY
                                                                  : RUNAHEAD_UNSUPPORTED);
    if (!table_add(&code->index, hash, code->count, &ignored))
        machine_stop(m, RUNAHEAD_LIMIT);
    return code->count++;
}

struct instruction *code_find(struct code *code, struct machine *m, uint64_t address,
                              uint32_t *link)
{
    whet_bytes bytes = executable_bytes(m, address);
    if (bytes.size == 0)
        machine_refuse_memory(m);
    if (!is_current(&code->items[*link], address, bytes)) {
        uint8_t joined[2 * ZYDIS_MAX_INSTRUCTION_LENGTH];
        if (bytes.size < ZYDIS_MAX_INSTRUCTION_LENGTH) {
            whet_bytes more = executable_bytes(m, address + bytes.size);
            memcpy(joined, bytes.data, bytes.size);
            if (more.size)
                memcpy(joined + bytes.size, more.data, ZYDIS_MAX_INSTRUCTION_LENGTH);
            bytes =
                (whet_bytes){joined, bytes.size + (more.size ? ZYDIS_MAX_INSTRUCTION_LENGTH : 0)};
        }
        *link = find_or_decode(code, m, address, bytes);
    }
    code->items[*link].checked = code->burst;
    return &code->items[*link];
}
