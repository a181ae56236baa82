/* SPDX-License-Identifier: MIT
 * A token is a word. From its low end, it has 16 bits of distance, or else of literals plus
 * HARMLESS_DISTANCE; 14 bits for the length of its output; and 2 for the number of literals. */
#include "elf/compressed/tokens.h"

#include "elf/compressed/symbols.h"

enum {
    LENGTH_SHIFT = 16,
    LENGTH_BITS = 14,
    LITERAL_COUNT_SHIFT = LENGTH_SHIFT + LENGTH_BITS,
    TOKENS_IN_A_TURN = 2,

    COUNTS_END = 17, /* The bits of a header before the lengths of its own code. */
    POSITIONS_IN_A_WORD = 40,
};

/* `bits` are those at `position`. Few positions pass this, and it is far quicker than a header. */
static bool has_plausible_counts(struct deflate *d, uint64_t position, uint64_t bits)
{
    if (FIRST_LENGTH + (bits >> 3 & 31) > LENGTH_SYMBOLS || 1 + (bits >> 8 & 31) > DISTANCE_SYMBOLS)
        return false;
    d->at.next = position + COUNTS_END;
    uint64_t lengths = low_bits(peek(d), 3 * (4 + (unsigned)(bits >> 13 & 15)));
    unsigned share = 0, whole = 1 << HEADER_BITS;
#pragma GCC unroll 19
    for (unsigned i = 0; i < HEADER_SYMBOLS; i++)
        share += (whole >> (lengths >> 3 * i & 7)) % whole;
    return share == whole;
}

uint64_t tokens_find_block(struct deflate *d, uint64_t from, uint64_t to)
{
    for (; from < to; from += POSITIONS_IN_A_WORD) {
        d->at.next = from;
        uint64_t word = peek(d);
        /* Such a header starts with the bits 0, 0 and 1, unless its block is the last. */
        uint64_t starts = low_bits(~word & ~word >> 1 & word >> 2, POSITIONS_IN_A_WORD);
        for (; starts; starts &= starts - 1) {
            unsigned shift = (unsigned)__builtin_ctzll(starts);
            if (from + shift >= to || !has_plausible_counts(d, from + shift, word >> shift))
                continue;
            d->at.next = from + shift;
            if (deflate_read_header(d))
                return from + shift;
        }
    }
    return UINT64_MAX;
}

static ALWAYS_INLINE uint32_t make_token(size_t distance, const uint8_t literals[2],
                                         uint32_t length, uint32_t literal_count)
{
    uint16_t pair;
    memcpy(&pair, literals, sizeof pair);
    return (uint16_t)(distance + pair) | length << LENGTH_SHIFT |
           literal_count << LITERAL_COUNT_SHIFT;
}

/* False, with nothing done, if the entry is rare. */
static ALWAYS_INLINE bool read_entry(const struct deflate *d, size_t index, struct reservoir *r,
                                     uint32_t **next, size_t *output_size)
{
    const struct deflate_entry *entry = &d->main[index];
    size_t bits = d->main_bits[index];
    if (unlikely(!bits))
        return false;
    *output_size += entry->length;
    *(*next)++ = make_token(distance_of(entry, r->bits, bits), entry->literals, entry->length,
                            entry->literal_count);
    r->bits >>= bits;
    r->count -= bits;
    return true;
}

static ALWAYS_INLINE bool read_symbols(struct deflate *d, struct token_block *out)
{
    const uint8_t *last = d->stream.data + d->stream.size - INPUT_MARGIN;
    uint32_t *next = out->tokens;
    size_t output_size = 0;
    struct reservoir r = reservoir_open(d);
    while (next <= out->tokens + TOKENS_MAX_COUNT - TOKENS_IN_A_TURN && r.next < last) {
        size_t index = (size_t)low_bits(r.bits, DEFLATE_MAIN_BITS);
        refill(&r);
        if (likely(read_entry(d, index, &r, &next, &output_size) &&
                   read_entry(d, (size_t)low_bits(r.bits, DEFLATE_MAIN_BITS), &r, &next,
                              &output_size)))
            continue;
        refill(&r);
        struct token token = read_token(d, r.bits);
        r.bits >>= token.bits;
        r.count -= token.bits;
        if (unlikely(!token.length)) {
            reservoir_close(d, r);
            out->end = d->at.next;
            out->count = (size_t)(next - out->tokens);
            out->output_size = output_size;
            return token.bits != 0;
        }
        output_size += token.length;
        *next++ = make_token(token.distance ? token.distance : HARMLESS_DISTANCE, token.literals,
                             token.length, !token.distance);
    }
    return false;
}

#ifdef __x86_64__
WITH_BMI2 static bool read_with_bmi2(struct deflate *d, struct token_block *out)
{
    return read_symbols(d, out);
}
#endif

bool tokens_read(struct deflate *d, uint64_t start, struct token_block *out)
{
    d->at.next = out->start = start;
    if (!deflate_read_header(d) || d->is_last || d->is_stored || !has_input_margin(d))
        return false;
#ifdef __x86_64__
    if (has_bmi2())
        return read_with_bmi2(d, out);
#endif
    return read_symbols(d, out);
}

void tokens_copy(const struct token_block *block, uint8_t *to)
{
    for (const uint32_t *at = block->tokens, *end = at + block->count; at < end; at++) {
        uint32_t token = *at, literal_count = token >> LITERAL_COUNT_SHIFT;
        size_t length = (size_t)low_bits(token >> LENGTH_SHIFT, LENGTH_BITS);
        /* As in the decoder's main loop, literals and matches take the same steps. */
        uint16_t literals = (uint16_t)(token - HARMLESS_DISTANCE);
        size_t distance = (uint16_t)(token - (literals & -(uint32_t)(literal_count != 0)));
        if (likely(length <= STRIDE && distance >= length)) {
            memcpy(to, &literals, sizeof literals);
            copy_stride(to + literal_count, to - distance);
        } else {
            copy_match(to, distance, length);
        }
        to += length;
    }
}
