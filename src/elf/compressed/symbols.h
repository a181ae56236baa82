/* SPDX-License-Identifier: MIT
 * What the parts of the DEFLATE decoder share: reading bits and symbols, and copying matches. */
#pragma once

#include <endian.h>

#include "base/compiler.h"
#include "elf/compressed/deflate.h"

enum {
    END_OF_BLOCK = 256,
    FIRST_LENGTH = 257,
    LENGTH_SYMBOLS = 286,
    DISTANCE_SYMBOLS = 30,
    FIXED_DISTANCE_SYMBOLS = 32,
    HEADER_SYMBOLS = 19,
    HEADER_BITS = 7,

    STRIDE = 16,
    SHORT_COPY = 2 * STRIDE,
    INPUT_MARGIN = 24,

    HARMLESS_DISTANCE = 0x400,
};

struct span {
    uint16_t least;
    uint8_t extra_bits;
};

/* Section 3.2.5. Each group of symbols has one more extra bit than the group before. */
#define SPAN(least, n, extra) {(least) + ((n) << (extra)), extra}
#define LENGTHS(extra) SPAN(3, 4, extra), SPAN(3, 5, extra), SPAN(3, 6, extra), SPAN(3, 7, extra)
#define DISTANCES(extra) SPAN(1, 2, extra), SPAN(1, 3, extra)

static const struct span LENGTH_SPANS[LENGTH_SYMBOLS - FIRST_LENGTH] = {
    {3, 0},     {4, 0},     {5, 0},     {6, 0},     LENGTHS(0), LENGTHS(1),
    LENGTHS(2), LENGTHS(3), LENGTHS(4), LENGTHS(5), {258, 0}};

static const struct span DISTANCE_SPANS[DISTANCE_SYMBOLS] = {
    {1, 0},        {2, 0},        DISTANCES(0),  DISTANCES(1), DISTANCES(2), DISTANCES(3),
    DISTANCES(4),  DISTANCES(5),  DISTANCES(6),  DISTANCES(7), DISTANCES(8), DISTANCES(9),
    DISTANCES(10), DISTANCES(11), DISTANCES(12), DISTANCES(13)};

/* Moves from a block's start to its first symbol or byte, and makes its tables. */
bool deflate_read_header(struct deflate *d);

#ifdef __x86_64__
#define WITH_BMI2 __attribute__((target("bmi,bmi2")))

static inline bool has_bmi2(void)
{
    return __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
}
#endif

static ALWAYS_INLINE uint64_t low_bits(uint64_t bits, unsigned count)
{
    return bits & ((UINT64_C(1) << count) - 1);
}

static ALWAYS_INLINE uint64_t load_bits(const uint8_t *from)
{
    uint64_t word;
    memcpy(&word, from, sizeof word);
    return le64toh(word);
}

/* At least 57 bits. Those past the stream's end are 0, so callers check the position afterwards. */
static inline uint64_t peek(const struct deflate *d)
{
    uint64_t byte = d->at.next / 8;
    if (likely(byte + 8 <= d->stream.size))
        return load_bits(d->stream.data + byte) >> d->at.next % 8;
    uint8_t tail[8] = {0};
    if (byte < d->stream.size)
        memcpy(tail, d->stream.data + byte, d->stream.size - (size_t)byte);
    return load_bits(tail) >> d->at.next % 8;
}

static inline unsigned take(struct deflate *d, unsigned count)
{
    unsigned value = (unsigned)low_bits(peek(d), count);
    d->at.next += count;
    return value;
}

static inline bool is_inside(const struct deflate *d)
{
    return d->at.next <= (uint64_t)d->stream.size * 8;
}

/* Codes are packed from their highest bit, and everything else from its lowest. */
static ALWAYS_INLINE unsigned reverse(unsigned code, unsigned length)
{
    code = (code & 0x5555) << 1 | (code >> 1 & 0x5555);
    code = (code & 0x3333) << 2 | (code >> 2 & 0x3333);
    code = (code & 0x0f0f) << 4 | (code >> 4 & 0x0f0f);
    return (unsigned)__builtin_bswap16((uint16_t)code) >> (16 - length);
}

/* Returns the length of a code that is too long for its table, or 0 if there is no such code. */
static ALWAYS_INLINE unsigned find_long_code(const struct deflate_code *code, unsigned table_bits,
                                             uint64_t bits, unsigned *symbol)
{
    unsigned ahead = reverse(bits & 0xffff, 16);
    unsigned first = code->first_long_code, index = code->short_count;
    for (unsigned length = table_bits + 1; length <= DEFLATE_MAX_CODE_BITS; length++) {
        unsigned rank = (ahead >> (16 - length)) - first, count = code->counts[length];
        if (rank < count) {
            *symbol = code->symbols[index + rank];
            return length;
        }
        index += count;
        first = 2 * (first + count);
    }
    return 0;
}

static ALWAYS_INLINE size_t distance_of(const struct deflate_entry *entry, uint64_t bits,
                                        size_t width)
{
    return entry->distance + (size_t)(low_bits(bits, (unsigned)width) >> entry->code_bits);
}

/* Literals, a match or the end of a block. */
struct token {
    unsigned bits;     /* How many it takes, at most 48; 0 if they are no token. */
    unsigned length;   /* Of its output. */
    unsigned distance; /* 0 unless it is a match. */
    uint8_t literals[2];
};

static ALWAYS_INLINE struct token read_token(const struct deflate *d, uint64_t bits)
{
    const struct deflate_entry *entry = &d->main[low_bits(bits, DEFLATE_MAIN_BITS)];
    if (entry->distance)
        return (struct token){
            .bits = entry->bits,
            .length = entry->length,
            .distance = entry->literal_count ? 0 : (unsigned)distance_of(entry, bits, entry->bits),
            .literals = {entry->literals[0], entry->literals[1]}};
    unsigned symbol = entry->symbol, used = entry->code_bits;
    if (!used)
        used = find_long_code(&d->main_code, DEFLATE_MAIN_BITS, bits, &symbol);
    if (!used || symbol >= LENGTH_SYMBOLS)
        return (struct token){0};
    if (symbol <= END_OF_BLOCK)
        return (struct token){
            .bits = used, .length = symbol < END_OF_BLOCK, .literals = {(uint8_t)symbol}};
    struct span span = LENGTH_SPANS[symbol - FIRST_LENGTH];
    struct token token = {.length = span.least + (unsigned)low_bits(bits >> used, span.extra_bits),
                          .bits = used + span.extra_bits};
    bits >>= token.bits;
    entry = &d->distances[low_bits(bits, DEFLATE_DISTANCE_BITS)];
    symbol = entry->symbol;
    used = entry->code_bits;
    if (!used)
        used = find_long_code(&d->distance_code, DEFLATE_DISTANCE_BITS, bits, &symbol);
    if (!used || symbol >= DISTANCE_SYMBOLS)
        return (struct token){0};
    span = DISTANCE_SPANS[symbol];
    token.distance = span.least + (unsigned)low_bits(bits >> used, span.extra_bits);
    token.bits += used + span.extra_bits;
    return token;
}

/* The source and the destination may overlap. */
static ALWAYS_INLINE void copy_stride(uint8_t *to, const uint8_t *from)
{
    uint8_t bytes[STRIDE];
    memcpy(bytes, from, STRIDE);
    memcpy(to, bytes, STRIDE);
}

/* Writes up to SHORT_COPY bytes too many. */
static ALWAYS_INLINE void copy_match(uint8_t *to, size_t distance, size_t length)
{
    const uint8_t *from = to - distance, *end = to + length;
    /* A short pattern doubles until strides no longer overlap. */
    for (; unlikely(to - from < STRIDE) && to < end; to += to - from)
        copy_stride(to, from);
    for (; to < end; to += SHORT_COPY, from += SHORT_COPY) {
        copy_stride(to, from);
        copy_stride(to + STRIDE, from + STRIDE);
    }
}

/* The next bits of the stream, and where more come from. */
struct reservoir {
    uint64_t bits;
    size_t count; /* Of those that lie before `next`. */
    const uint8_t *next;
};

/* Makes all 64 bits valid, of which at least 56 may be taken. */
static ALWAYS_INLINE void refill(struct reservoir *r)
{
    r->bits |= load_bits(r->next) << r->count;
    r->next += (r->count ^ 63) >> 3;
    r->count |= 56;
}

static inline bool has_input_margin(const struct deflate *d)
{
    return d->at.next / 8 + INPUT_MARGIN < d->stream.size;
}

/* Needs has_input_margin(). */
static ALWAYS_INLINE struct reservoir reservoir_open(const struct deflate *d)
{
    const uint8_t *first = d->stream.data + d->at.next / 8;
    return (struct reservoir){.bits = load_bits(first) >> d->at.next % 8,
                              .count = 56 - (size_t)(d->at.next % 8),
                              .next = first + 7};
}

static ALWAYS_INLINE void reservoir_close(struct deflate *d, struct reservoir r)
{
    d->at.next = 8 * (uint64_t)(r.next - d->stream.data) - r.count;
}
