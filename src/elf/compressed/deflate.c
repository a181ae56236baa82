/* SPDX-License-Identifier: MIT
 * Decodes DEFLATE's blocks (RFC 1951, section 3.2).
 *
 * In debug info, literals and short matches alternate with no pattern, so a decoder that branches
 * on the kind of symbol spends most of its time on mispredictions. The main loop here does the same
 * work for either kind: two lookups, which give a length and a distance or up to two literals. */
#include "elf/compressed/deflate.h"

#include <endian.h>

#include "base/compiler.h"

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
static uint64_t peek(const struct deflate *d)
{
    uint64_t byte = d->at.next / 8;
    if (likely(byte + 8 <= d->stream.size))
        return load_bits(d->stream.data + byte) >> d->at.next % 8;
    uint8_t tail[8] = {0};
    if (byte < d->stream.size)
        memcpy(tail, d->stream.data + byte, d->stream.size - (size_t)byte);
    return load_bits(tail) >> d->at.next % 8;
}

static unsigned take(struct deflate *d, unsigned count)
{
    unsigned value = (unsigned)low_bits(peek(d), count);
    d->at.next += count;
    return value;
}

static bool is_inside(const struct deflate *d)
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

/* False unless the lengths use up all codes. As in zlib, a code may also be empty, or be one symbol
 * of one bit. */
static bool sort_code(struct deflate_code *code, const uint8_t *lengths, unsigned count)
{
    memset(code->counts, 0, sizeof code->counts);
    for (unsigned i = 0; i < count; i++)
        code->counts[lengths[i]]++;
    unsigned next[DEFLATE_MAX_CODE_BITS + 1], used = 0, share = 0;
    for (unsigned length = 1; length <= DEFLATE_MAX_CODE_BITS; length++) {
        next[length] = used;
        used += code->counts[length];
        share = 2 * share + code->counts[length];
    }
    next[0] = used;
    for (unsigned i = 0; i < count; i++)
        code->symbols[next[lengths[i]]++] = (uint16_t)i;
    return share == 1 << DEFLATE_MAX_CODE_BITS || (used <= 1 && used == code->counts[1]);
}

/* Finds the codes that fit a table. */
static void list_short_codes(struct deflate_code *code, unsigned table_bits)
{
    unsigned value = 0, count = 0;
    for (unsigned length = 1; length <= table_bits; length++, value *= 2) {
        for (unsigned n = 0; n < code->counts[length]; n++, count++) {
            code->indexes[count] = (uint16_t)reverse(value++, length);
            code->lengths[count] = (uint8_t)length;
        }
    }
    code->first_long_code = value;
    code->short_count = count;
}

/* Stores an entry at each index that starts with its code. */
static ALWAYS_INLINE void spread(struct deflate_entry *table, unsigned table_bits, unsigned index,
                                 struct deflate_entry entry)
{
    uint64_t word;
    memcpy(&word, &entry, sizeof word);
    for (; index < 1U << table_bits; index += 1U << entry.code_bits)
        memcpy(&table[index], &word, sizeof word);
}

/* A table for codes of up to n bits, written out twice, lacks only the codes of n + 1 bits. */
static void fill_with_symbols(struct deflate_code *code, struct deflate_entry *table,
                              unsigned table_bits)
{
    list_short_codes(code, table_bits);
    table[0] = (struct deflate_entry){.length = 1};
    for (unsigned length = 1, n = 0; length <= table_bits; length++) {
        size_t half = (size_t)1 << (length - 1);
        memcpy(table + half, table, half * sizeof *table);
        for (unsigned end = n + code->counts[length]; n < end; n++)
            table[code->indexes[n]] = (struct deflate_entry){
                .code_bits = (uint8_t)length, .length = 1, .symbol = code->symbols[n]};
    }
}

static void place_literal(struct deflate *d, unsigned n)
{
    const struct deflate_code *code = &d->main_code;
    unsigned index = code->indexes[n], bits = code->lengths[n];
    struct deflate_entry entry = {.bits = (uint8_t)bits,
                                  .code_bits = (uint8_t)bits,
                                  .length = 1,
                                  .literal_count = 1,
                                  .distance = HARMLESS_DISTANCE,
                                  .literals = {(uint8_t)code->symbols[n]}};
    spread(d->main, DEFLATE_MAIN_BITS, index, entry);
    entry.length = entry.literal_count = 2;
    for (unsigned k = 0; k < code->short_count && bits + code->lengths[k] <= DEFLATE_MAIN_BITS;
         k++) {
        entry.bits = entry.code_bits = (uint8_t)(bits + code->lengths[k]);
        entry.literals[1] = (uint8_t)code->symbols[k];
        if (code->symbols[k] < END_OF_BLOCK)
            spread(d->main, DEFLATE_MAIN_BITS, index | (unsigned)code->indexes[k] << bits, entry);
    }
}

/* `index` and `bits` are those of a length's code with its extra bits. */
static void place_matches(struct deflate *d, unsigned length, unsigned index, unsigned bits)
{
    const struct deflate_code *code = &d->distance_code;
    for (unsigned k = 0; k < code->short_count && bits + code->lengths[k] <= DEFLATE_MAIN_BITS;
         k++) {
        if (code->symbols[k] >= DISTANCE_SYMBOLS)
            continue;
        struct span span = DISTANCE_SPANS[code->symbols[k]];
        struct deflate_entry entry = {.bits = (uint8_t)(bits + code->lengths[k] + span.extra_bits),
                                      .code_bits = (uint8_t)(bits + code->lengths[k]),
                                      .length = (uint8_t)length,
                                      .distance = span.least};
        spread(d->main, DEFLATE_MAIN_BITS, index | (unsigned)code->indexes[k] << bits, entry);
    }
}

static bool make_tables(struct deflate *d, const uint8_t *lengths, unsigned main_count,
                        unsigned distance_count)
{
    struct deflate_code *code = &d->main_code;
    if (!lengths[END_OF_BLOCK] || !sort_code(code, lengths, main_count) ||
        !sort_code(&d->distance_code, lengths + main_count, distance_count))
        return false;
    fill_with_symbols(&d->distance_code, d->distances, DEFLATE_DISTANCE_BITS);
    fill_with_symbols(code, d->main, DEFLATE_MAIN_BITS);
    for (unsigned n = 0; n < code->short_count; n++) {
        unsigned symbol = code->symbols[n], bits = code->lengths[n];
        if (symbol < END_OF_BLOCK)
            place_literal(d, n);
        if (symbol < FIRST_LENGTH || symbol >= LENGTH_SYMBOLS)
            continue;
        struct span span = LENGTH_SPANS[symbol - FIRST_LENGTH];
        for (unsigned extra = 0; extra < 1U << span.extra_bits && span.least + extra <= STRIDE;
             extra++)
            place_matches(d, span.least + extra, code->indexes[n] | extra << bits,
                          bits + span.extra_bits);
    }
    for (size_t i = 0; i < COUNT_OF(d->main); i++)
        d->main_bits[i] = d->main[i].bits;
    return true;
}

/* Section 3.2.6. */
static bool use_fixed_codes(struct deflate *d)
{
    if (d->has_fixed_tables)
        return true;
    uint8_t lengths[DEFLATE_MAX_SYMBOLS + FIXED_DISTANCE_SYMBOLS];
    for (unsigned i = 0; i < COUNT_OF(lengths); i++)
        lengths[i] = i < 144 ? 8 : i < 256 ? 9 : i < 280 ? 7 : i < DEFLATE_MAX_SYMBOLS ? 8 : 5;
    d->has_fixed_tables = true;
    return make_tables(d, lengths, DEFLATE_MAX_SYMBOLS, FIXED_DISTANCE_SYMBOLS);
}

static bool read_lengths(struct deflate *d, const struct deflate_entry *table, uint8_t *lengths,
                         unsigned count)
{
    for (unsigned i = 0; i < count;) {
        struct deflate_entry entry = table[low_bits(peek(d), HEADER_BITS)];
        unsigned symbol = entry.symbol;
        d->at.next += entry.code_bits;
        if (!entry.code_bits || (symbol == 16 && i == 0))
            return false;
        if (symbol < 16) {
            lengths[i++] = (uint8_t)symbol;
            continue;
        }
        unsigned repeats = symbol == 18 ? 11 + take(d, 7) : 3 + take(d, symbol - 14);
        if (repeats > count - i)
            return false;
        memset(lengths + i, symbol == 16 ? lengths[i - 1] : 0, repeats);
        i += repeats;
    }
    return true;
}

/* Section 3.2.7. */
static bool read_dynamic_codes(struct deflate *d)
{
    static const uint8_t order[HEADER_SYMBOLS] = {16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
                                                  11, 4,  12, 3, 13, 2, 14, 1, 15};
    unsigned main_count = FIRST_LENGTH + take(d, 5);
    unsigned distance_count = 1 + take(d, 5);
    unsigned header_count = 4 + take(d, 4);
    uint8_t lengths[LENGTH_SYMBOLS + DISTANCE_SYMBOLS] = {0};
    for (unsigned i = 0; i < header_count; i++)
        lengths[order[i]] = (uint8_t)take(d, 3);
    struct deflate_code code;
    if (main_count > LENGTH_SYMBOLS || distance_count > DISTANCE_SYMBOLS ||
        !sort_code(&code, lengths, HEADER_SYMBOLS))
        return false;
    struct deflate_entry table[1 << HEADER_BITS];
    fill_with_symbols(&code, table, HEADER_BITS);
    d->has_fixed_tables = false;
    return read_lengths(d, table, lengths, main_count + distance_count) &&
           make_tables(d, lengths, main_count, distance_count);
}

/* Section 3.2.4. */
static bool read_stored_size(struct deflate *d)
{
    d->at.next = align_up(d->at.next, 8);
    unsigned size = take(d, 16);
    unsigned complement = take(d, 16);
    d->stored_end = d->at.next / 8 + size;
    return (size ^ complement) == 0xffff && d->stored_end <= d->stream.size;
}

static bool read_block_header(struct deflate *d)
{
    d->is_last = take(d, 1);
    unsigned type = take(d, 2);
    d->is_stored = type == 0;
    if (d->is_stored)
        return read_stored_size(d);
    return type != 3 && (type == 1 ? use_fixed_codes(d) : read_dynamic_codes(d)) && is_inside(d);
}

static void end_block(struct deflate *d)
{
    d->at.block = d->at.next;
    d->has_ended = d->is_last;
}

static bool copy_stored(struct deflate *d, struct deflate_output *out, size_t goal)
{
    size_t start = (size_t)(d->at.next / 8);
    size_t size = MIN((size_t)d->stored_end - start, goal - out->count);
    if (size > out->capacity - out->count)
        return false;
    memcpy(out->data + out->count, d->stream.data + start, size);
    out->count += size;
    d->at.next += 8 * (uint64_t)size;
    if (start + size == d->stored_end)
        end_block(d);
    return true;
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

/* False, with nothing done, if the entry is rare or its match overlaps itself. */
static ALWAYS_INLINE bool run_entry(const struct deflate *d, size_t index, struct reservoir *r,
                                    uint8_t **out)
{
    const struct deflate_entry *entry = &d->main[index];
    size_t bits = d->main_bits[index], length = entry->length;
    size_t distance = distance_of(entry, r->bits, bits);
    if (unlikely(distance < length))
        return false;
    /* A match overwrites the literals. After literals, later output overwrites the copy. */
    uint8_t *copy = *out + entry->literal_count;
    memcpy(*out, entry->literals, sizeof entry->literals);
    copy_stride(copy, *out - distance);
    *out += length;
    r->bits >>= bits;
    r->count -= bits;
    return true;
}

/* Stops before the block's end, before damage, and near the end of the input. The output has a full
 * window behind it, so that any distance is valid, and DEFLATE_OVERRUN bytes of room after `stop`.
 */
static ALWAYS_INLINE uint8_t *run_unchecked(struct deflate *d, uint8_t *out, const uint8_t *stop)
{
    const uint8_t *first = d->stream.data + d->at.next / 8;
    const uint8_t *last = d->stream.data + d->stream.size - INPUT_MARGIN;
    struct reservoir r = {.bits = load_bits(first) >> d->at.next % 8,
                          .count = 56 - (size_t)(d->at.next % 8),
                          .next = first + 7};
    while (out < stop && r.next < last) {
        /* A turn takes at most 48 bits, so the next lookup need not wait for the refill. */
        size_t index = (size_t)low_bits(r.bits, DEFLATE_MAIN_BITS);
        refill(&r);
        if (likely(run_entry(d, index, &r, &out) &&
                   run_entry(d, (size_t)low_bits(r.bits, DEFLATE_MAIN_BITS), &r, &out)))
            continue;
        refill(&r);
        struct token token = read_token(d, r.bits);
        if (unlikely(!token.length))
            break;
        r.bits >>= token.bits;
        r.count -= token.bits;
        *out = token.literals[0];
        if (token.distance)
            copy_match(out, token.distance, token.length);
        out += token.length;
    }
    d->at.next = 8 * (uint64_t)(r.next - d->stream.data) - r.count;
    return out;
}

#ifdef __x86_64__
__attribute__((target("bmi,bmi2"))) static uint8_t *run_with_bmi2(struct deflate *d, uint8_t *out,
                                                                  const uint8_t *stop)
{
    return run_unchecked(d, out, stop);
}
#endif

static uint8_t *run_quickly(struct deflate *d, uint8_t *out, const uint8_t *stop)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2"))
        return run_with_bmi2(d, out, stop);
#endif
    return run_unchecked(d, out, stop);
}

static bool run_one_token(struct deflate *d, struct deflate_output *out)
{
    struct token token = read_token(d, peek(d));
    d->at.next += token.bits;
    if (!token.bits || !is_inside(d) || token.distance > out->count ||
        token.length > out->capacity - out->count)
        return false;
    if (!token.length)
        end_block(d);
    uint8_t *to = out->data + out->count;
    const uint8_t *from = token.distance ? to - token.distance : token.literals;
    for (unsigned i = 0; i < token.length; i++)
        to[i] = from[i];
    out->count += token.length;
    return true;
}

static bool run_coded(struct deflate *d, struct deflate_output *out, size_t goal)
{
    size_t stop = MIN(goal, out->capacity - MIN(out->capacity, (size_t)DEFLATE_OVERRUN));
    if (out->count >= DEFLATE_WINDOW && out->count < stop &&
        d->at.next / 8 + INPUT_MARGIN < d->stream.size)
        out->count = (size_t)(run_quickly(d, out->data + out->count, out->data + stop) - out->data);
    return out->count >= goal || run_one_token(d, out);
}

bool deflate_start(struct deflate *d, whet_bytes stream, struct deflate_position at)
{
    d->stream = stream;
    d->at = (struct deflate_position){.block = at.block, .next = at.block};
    d->has_ended = d->has_fixed_tables = false;
    if (at.next != at.block && !read_block_header(d))
        return false;
    d->at = at;
    return true;
}

bool deflate_run(struct deflate *d, struct deflate_output *out, size_t goal)
{
    while (!d->has_ended && out->count < goal) {
        if (d->at.next == d->at.block && !read_block_header(d))
            return false;
        if (!(d->is_stored ? copy_stored(d, out, goal) : run_coded(d, out, goal)))
            return false;
    }
    return true;
}
