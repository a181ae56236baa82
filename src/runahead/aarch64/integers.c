/* SPDX-License-Identifier: MIT
 * Data processing in the general registers, with an immediate or without. */
#include "runahead/aarch64/machine.h"

static unsigned width_of(const struct instruction *in)
{
    return bit(in, 31) ? 64 : 32;
}

static void put(struct machine *m, const struct instruction *in, uint64_t result)
{
    m->x[in->d] = bit(in, 31) ? result : (uint32_t)result;
}

static uint32_t flags_of_result(uint64_t result, unsigned bits)
{
    return (result >> (bits - 1) & 1 ? FLAG_N : 0U) | (result << (64 - bits) ? 0U : FLAG_Z);
}

static uint32_t flags_of_sum(uint64_t a, uint64_t b, uint64_t sum, unsigned bits)
{
    uint64_t carries = (a & b) | ((a | b) & ~sum), overflows = (a ^ sum) & (b ^ sum);
    return flags_of_result(sum, bits) | (carries >> (bits - 1) & 1 ? FLAG_C : 0U) |
           (overflows >> (bits - 1) & 1 ? FLAG_V : 0U);
}

uint32_t flags_of_comparison(uint64_t first, uint64_t second, unsigned bits)
{
    return flags_of_sum(first, ~second, first - second, bits);
}

bool condition_holds(uint32_t flags, unsigned condition)
{
    /* For EQ, CS, MI, VS, HI, GE, GT and AL, a bit for each value of the flags. */
    static const uint16_t holds[] = {0xf0f0, 0xcccc, 0xff00, 0xaaaa,
                                     0x0c0c, 0xaa55, 0x0a05, 0xffff};
    return (holds[condition / 2] >> flags & 1) != (condition % 2 && condition != 15);
}

static uint64_t rotated(uint64_t value, unsigned count, unsigned bits)
{
    value &= low_bits(bits);
    return count ? (value >> count | value << (bits - count)) & low_bits(bits) : value;
}

static uint64_t shifted(uint64_t value, unsigned type, unsigned count, unsigned bits)
{
    if (type == 0)
        return value << count;
    if (type == 1)
        return (value & low_bits(bits)) >> count;
    return type == 2 ? (uint64_t)((int64_t)sign_extended(value, bits) >> count)
                     : rotated(value, count, bits);
}

static uint64_t shifted_operand(const struct machine *m, const struct instruction *in)
{
    return shifted(m->x[in->m], field(in, 22, 2), field(in, 10, 6), width_of(in));
}

static ALWAYS_INLINE void add(struct machine *m, const struct instruction *in, uint64_t operand,
                              bool carry)
{
    uint64_t a = m->x[in->n], b = bit(in, 30) ? ~operand : operand, sum = a + b + carry;
    if (bit(in, 29))
        m->flags = flags_of_sum(a, b, sum, width_of(in));
    put(m, in, sum);
}

static void run_add_immediate(struct machine *m, const struct instruction *in)
{
    add(m, in, in->value, bit(in, 30));
}

static void run_add_shifted(struct machine *m, const struct instruction *in)
{
    add(m, in, shifted_operand(m, in), bit(in, 30));
}

static void run_add_extended(struct machine *m, const struct instruction *in)
{
    add(m, in, extended(m->x[in->m], field(in, 13, 3)) << field(in, 10, 3), bit(in, 30));
}

static void run_add_with_carry(struct machine *m, const struct instruction *in)
{
    add(m, in, m->x[in->m], m->flags & FLAG_C);
}

static ALWAYS_INLINE void combine(struct machine *m, const struct instruction *in, uint64_t b)
{
    uint64_t a = m->x[in->n], operation = field(in, 29, 2);
    uint64_t result = operation == 1 ? a | b : operation == 2 ? a ^ b : a & b;
    if (operation == 3)
        m->flags = flags_of_result(result, width_of(in));
    put(m, in, result);
}

static void run_logic_immediate(struct machine *m, const struct instruction *in)
{
    combine(m, in, in->value);
}

static void run_logic_shifted(struct machine *m, const struct instruction *in)
{
    combine(m, in, shifted_operand(m, in) ^ -(uint64_t)bit(in, 21));
}

static void run_make_address(struct machine *m, const struct instruction *in)
{
    m->x[in->d] = aarch64_address_made(in->word, m->pc);
}

/* MOVK has its own register as `n`. */
static void run_move_wide(struct machine *m, const struct instruction *in)
{
    put(m, in, (m->x[in->n] & ~(UINT64_C(0xffff) << 16 * field(in, 21, 2))) | in->value);
}

/* SBFM, BFM and UBFM. BFM has its own register as `m`. */
static void run_move_field(struct machine *m, const struct instruction *in)
{
    unsigned rotation = field(in, 16, 6), top = field(in, 10, 6);
    unsigned from = top >= rotation ? rotation : 0, count = top - from + 1;
    unsigned to = top >= rotation ? 0 : width_of(in) - rotation;
    uint64_t bits = m->x[in->n] >> from & low_bits(count);
    if (field(in, 29, 2) == 0)
        bits = sign_extended(bits, count);
    put(m, in, (m->x[in->m] & ~(low_bits(count) << to)) | bits << to);
}

static void run_extract(struct machine *m, const struct instruction *in)
{
    unsigned low = field(in, 10, 6), bits = width_of(in);
    put(m, in, (m->x[in->m] & low_bits(bits)) >> low | (low ? m->x[in->n] << (bits - low) : 0));
}

/* CCMN and CCMP, with a register or with `value`. */
static void run_compare_if(struct machine *m, const struct instruction *in)
{
    uint64_t a = m->x[in->n], b = m->x[in->m] | in->value;
    if (!condition_holds(m->flags, field(in, 12, 4)))
        m->flags = field(in, 0, 4);
    else
        m->flags = bit(in, 30) ? flags_of_comparison(a, b, width_of(in))
                               : flags_of_sum(a, b, a + b, width_of(in));
}

static void run_select(struct machine *m, const struct instruction *in)
{
    put(m, in,
        condition_holds(m->flags, field(in, 12, 4))
            ? m->x[in->n]
            : (m->x[in->m] ^ -(uint64_t)bit(in, 30)) + bit(in, 10));
}

static void run_multiply_add(struct machine *m, const struct instruction *in)
{
    uint64_t a = m->x[in->n], b = m->x[in->m];
    if (bit(in, 21)) { /* The factors have 32 bits. */
        a = bit(in, 23) ? (uint32_t)a : sign_extended(a, 32);
        b = bit(in, 23) ? (uint32_t)b : sign_extended(b, 32);
    }
    put(m, in, bit(in, 15) ? m->x[in->a] - a * b : m->x[in->a] + a * b);
}

static void run_multiply_high(struct machine *m, const struct instruction *in)
{
    uint64_t a = m->x[in->n], b = m->x[in->m];
    m->x[in->d] = bit(in, 23) ? (uint64_t)((__uint128_t)a * b >> 64)
                              : (uint64_t)((__int128_t)(int64_t)a * (int64_t)b >> 64);
}

static void run_divide(struct machine *m, const struct instruction *in)
{
    unsigned option = (bit(in, 10) ? 4U : 0U) | (bit(in, 31) ? 3U : 2U);
    uint64_t a = extended(m->x[in->n], option), b = extended(m->x[in->m], option);
    if (!bit(in, 10) || b == 0)
        put(m, in, b ? a / b : 0);
    else
        put(m, in, b == UINT64_MAX ? -a : (uint64_t)((int64_t)a / (int64_t)b));
}

static void run_shift(struct machine *m, const struct instruction *in)
{
    unsigned bits = width_of(in);
    put(m, in, shifted(m->x[in->n], field(in, 10, 2), (unsigned)(m->x[in->m] % bits), bits));
}

static void run_checksum(struct machine *m, const struct instruction *in)
{
    uint32_t sum = (uint32_t)m->x[in->n], polynomial = bit(in, 12) ? 0x82f63b78 : 0xedb88320;
    for (unsigned i = 0; i < 8U << field(in, 10, 2); i++)
        sum = sum >> 1 ^ ((sum ^ m->x[in->m] >> i) & 1 ? polynomial : 0);
    m->x[in->d] = sum;
}

/* Swaps the neighbouring groups of each size from `least` bits up to half of `container`. */
static uint64_t reversed(uint64_t value, unsigned least, unsigned container)
{
    for (unsigned size = least; size < container; size *= 2) {
        uint64_t mask = UINT64_MAX / ((UINT64_C(1) << size) + 1);
        value = (value & mask) << size | (value >> size & mask);
    }
    return value;
}

/* RBIT, REV16, REV32 and REV. */
static void run_reverse(struct machine *m, const struct instruction *in)
{
    unsigned kind = field(in, 10, 2);
    put(m, in, reversed(m->x[in->n], kind ? 8 : 1, kind ? 8U << kind : width_of(in)));
}

/* CLZ and CLS. */
static void run_count_leading(struct machine *m, const struct instruction *in)
{
    unsigned bits = width_of(in);
    uint64_t value = m->x[in->n] << (64 - bits);
    if (bit(in, 10))
        value = (value ^ value << 1) | UINT64_C(1) << (64 - bits);
    m->x[in->d] = value ? (unsigned)__builtin_clzll(value) : bits;
}

static void run_strip(struct machine *m, const struct instruction *in)
{
    m->x[in->d] = without_signature(m->x[in->n]);
}

/* False for the reserved encodings. */
static bool decode_mask(struct instruction *in)
{
    unsigned pattern = field(in, 22, 1) << 6 | (~field(in, 10, 6) & 63);
    unsigned size = pattern ? 1U << (31 - __builtin_clz(pattern)) : 1;
    unsigned ones = field(in, 10, 6) % size + 1;
    in->value = rotated(low_bits(ones), field(in, 16, 6) % size, size);
    for (unsigned filled = size; filled < 64; filled *= 2)
        in->value |= in->value << filled;
    return ones < size && size <= width_of(in);
}

static void note_use(struct instruction *in, bool reads_flags, bool sets_flags)
{
    in->use.reads[0] = timed_source(in->n);
    in->use.reads[1] = timed_source(in->m);
    in->use.reads[2] = reads_flags ? TIMED_FLAGS : timed_source(in->a);
    in->use.writes[0] = timed_target(in->d);
    in->use.writes[1] = sets_flags ? TIMED_FLAGS : TIMING_NOTHING_WRITTEN;
}

/* Whether a bit's number in the field is within the instruction's width. */
static bool is_position(const struct instruction *in, unsigned low_bit)
{
    return field(in, low_bit, 6) < width_of(in);
}

static void decode_wide(struct instruction *in)
{
    unsigned operation = field(in, 29, 2), shift = 16 * field(in, 21, 2);
    in->n = operation == 3 ? source_at(in, 0) : ZERO;
    in->value = (uint64_t)field(in, 5, 16) << shift ^ -(uint64_t)(operation == 0);
    if (operation != 1 && shift < width_of(in))
        in->run = run_move_wide;
}

void decode_immediate_form(struct instruction *in)
{
    unsigned operation = field(in, 29, 2), group = field(in, 23, 3);
    bool sets_flags = (group == 2 && bit(in, 29)) || (group == 4 && operation == 3);
    bool has_width = bit(in, 22) == bit(in, 31) && is_position(in, 10);
    in->d = (group == 2 || group == 4) && !sets_flags ? base_at(in, 0) : target_at(in, 0);
    in->n = group < 2 ? ZERO : group == 2 ? base_at(in, 5) : source_at(in, 5);
    if (group < 2) {
        in->run = run_make_address;
    } else if (group == 2) {
        in->value = (uint64_t)field(in, 10, 12) << 12 * field(in, 22, 1);
        in->run = run_add_immediate;
    } else if (group == 4 && decode_mask(in)) {
        in->run = run_logic_immediate;
    } else if (group == 5) {
        decode_wide(in);
    } else if (group == 6 && operation != 3 && has_width && is_position(in, 16)) {
        in->m = operation == 1 ? source_at(in, 0) : ZERO;
        in->run = run_move_field;
    } else if (group == 7 && operation == 0 && has_width && !bit(in, 21)) {
        in->m = source_at(in, 16);
        in->run = run_extract;
    }
    note_use(in, false, sets_flags);
}

static void decode_one_source(struct instruction *in)
{
    unsigned operation = field(in, 10, 6), family = field(in, 16, 5);
    in->m = ZERO;
    if (family == 0 && operation < (bit(in, 31) ? 4 : 3)) {
        in->run = run_reverse;
    } else if (family == 0 && operation / 2 == 2) {
        in->run = run_count_leading;
    } else if (family == 1 && bit(in, 31) && operation < 18 && (operation < 8 || in->n == ZERO)) {
        /* Signing needs the thread's keys. A pointer serves as well without: see control.c. */
        in->n = source_at(in, 0);
        in->run = operation < 16 && operation % 8 < 4 ? run_nothing : run_strip;
    }
}

static void decode_two_sources(struct instruction *in)
{
    unsigned operation = field(in, 10, 6);
    if (operation / 2 == 1) {
        in->run = run_divide;
        in->use.latency = 12 * TIMING_CYCLE;
    } else if (operation / 4 == 2) {
        in->run = run_shift;
    } else if (operation / 8 == 2 && bit(in, 31) == (operation % 4 == 3)) {
        in->run = run_checksum;
        in->use.latency = 2 * TIMING_CYCLE;
    }
}

static void decode_multiplication(struct instruction *in)
{
    unsigned operation = field(in, 21, 3);
    in->use.latency = 3 * TIMING_CYCLE;
    if (field(in, 29, 2) || (operation && !bit(in, 31)))
        return;
    if (operation == 0 || operation % 4 == 1) {
        in->a = source_at(in, 10);
        in->run = run_multiply_add;
    } else if (operation % 4 == 2 && !bit(in, 15)) {
        in->run = run_multiply_high;
    }
}

void decode_register_form(struct instruction *in)
{
    unsigned group = field(in, 21, 4);
    bool sets_flags = bit(in, 29), is_logic = !bit(in, 28) && group < 8;
    in->d = target_at(in, 0);
    in->n = source_at(in, 5);
    in->m = source_at(in, 16);
    if (is_logic && is_position(in, 10)) {
        in->run = run_logic_shifted;
    } else if (is_logic) {
        return;
    } else if (!bit(in, 28) && group % 2 == 0 && group != 14 && is_position(in, 10)) {
        in->run = run_add_shifted;
    } else if (!bit(in, 28) && group == 9 && field(in, 10, 3) <= 4) {
        in->d = sets_flags ? in->d : base_at(in, 0);
        in->n = base_at(in, 5);
        in->run = run_add_extended;
    } else if (bit(in, 28) && group == 0 && field(in, 10, 6) == 0) {
        in->run = run_add_with_carry;
    } else if (bit(in, 28) && group == 2 && sets_flags && !bit(in, 10) && !bit(in, 4)) {
        in->d = DISCARDED;
        in->value = bit(in, 11) ? field(in, 16, 5) : 0;
        in->m = bit(in, 11) ? ZERO : in->m;
        in->run = run_compare_if;
    } else if (bit(in, 28) && group == 4 && !sets_flags && !bit(in, 11)) {
        in->run = run_select;
    } else if (bit(in, 28) && group == 6 && !sets_flags && bit(in, 30)) {
        decode_one_source(in);
    } else if (bit(in, 28) && group == 6 && !sets_flags) {
        decode_two_sources(in);
    } else if (bit(in, 28) && group >= 8) {
        decode_multiplication(in);
    }
    note_use(in, bit(in, 28) && group < 6, is_logic ? field(in, 29, 2) == 3 : sets_flags);
}
