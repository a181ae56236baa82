/* SPDX-License-Identifier: MIT
 * Reads the header of a DEFLATE block, and turns its codes into tables (RFC 1951, section 3.2). */
#include "elf/compressed/symbols.h"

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

bool deflate_read_header(struct deflate *d)
{
    d->is_last = take(d, 1);
    unsigned type = take(d, 2);
    d->is_stored = type == 0;
    if (d->is_stored)
        return read_stored_size(d);
    return type != 3 && (type == 1 ? use_fixed_codes(d) : read_dynamic_codes(d)) && is_inside(d);
}
