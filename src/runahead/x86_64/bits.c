/* SPDX-License-Identifier: MIT
 * Shifts, rotations, single bits and flags (Intel SDM volume 1, 7.3.5, 7.3.6 and 7.3.11). BMI and
 * similar extensions need no forms: host.c lists them, so they run on our processor. */
#include "runahead/x86_64/forms.h"

enum {
    LEFT,
    RIGHT,
    RIGHT_SIGNED,
};

static unsigned get_count(struct machine *m, const struct instruction *in)
{
    return (unsigned)get_sized(m, in, in->operands[1], 1) & (in->size == 8 ? 63 : 31);
}

static void run_shift(struct machine *m, const struct instruction *in)
{
    unsigned size = in->size, count = get_count(m, in);
    uint64_t value = get(m, in, 0);
    if (count == 0) {
        put(m, in, 0, value);
        return;
    }
    uint64_t result;
    bool carry, overflow;
    if (in->variant == LEFT) {
        result = value << count;
        carry = top_bit(value << (count - 1), size);
        overflow = top_bit(result, size) != carry;
    } else if (in->variant == RIGHT) {
        result = value >> count;
        carry = value >> (count - 1) & 1;
        overflow = top_bit(value, size);
    } else {
        result = (uint64_t)(sign_extended(value, size) >> count);
        carry = sign_extended(value, size) >> (count - 1) & 1;
        overflow = false;
    }
    put(m, in, 0, result);
    set_flags(m, STATUS_FLAGS, flags_of_result(result, size) | carry | (overflow ? OF : 0u),
              AF | (count > 1 ? OF : 0u) | (count >= 8 * size ? CF : 0u));
}

static void run_rotate(struct machine *m, const struct instruction *in)
{
    unsigned size = in->size, bits = 8 * size, count = get_count(m, in);
    unsigned left = (in->variant == LEFT ? count : -count) % bits;
    uint64_t value = get(m, in, 0), result = value << left | value >> (-left % bits);
    put(m, in, 0, result);
    bool carry = in->variant == LEFT ? result & 1 : top_bit(result, size);
    bool overflow =
        top_bit(result, size) != (in->variant == LEFT ? carry : top_bit(result << 1, size));
    if (count)
        set_flags(m, CF | OF, carry | (overflow ? OF : 0u), count > 1 ? OF : 0);
}

enum {
    CLEARS = 1,
    FLIPS = 2, /* Applied after CLEARS, so the two together set the bit. */
};

static void run_bit_test(struct machine *m, const struct instruction *in)
{
    unsigned size = in->size;
    uint64_t number = get(m, in, 1), bit = (uint64_t)1 << number % (8 * (uint64_t)size);
    /* A register may name a bit at any distance from the address. */
    struct instruction moved = *in;
    if (in->operands[1] != IMMEDIATE)
        moved.displacement += (uint64_t)(sign_extended(number, size) >> 3) & -(uint64_t)size;
    uint64_t value = get(m, &moved, 0);
    if (in->variant)
        put(m, &moved, 0,
            (in->variant & CLEARS ? value & ~bit : value) ^ (in->variant & FLIPS ? bit : 0));
    set_flags(m, CF, (value & bit) != 0, STATUS_FLAGS & ~(CF | ZF));
}

static void run_set_direction(struct machine *m, const struct instruction *in)
{
    set_flags(m, DF, in->variant ? DF : 0, 0);
}

const struct form x86_bits[] = {
    FORM(SHL, run_shift, LEFT),
    FORM(SHR, run_shift, RIGHT),
    FORM(SAR, run_shift, RIGHT_SIGNED),
    FORM(ROL, run_rotate, LEFT),
    FORM(ROR, run_rotate, RIGHT),
    FORM(RCL, NULL),
    FORM(RCR, NULL),
    FORM(SHLD, NULL),
    FORM(SHRD, NULL),
    FORM(BT, run_bit_test),
    FORM(BTR, run_bit_test, CLEARS),
    FORM(BTC, run_bit_test, FLIPS),
    FORM(BTS, run_bit_test, CLEARS | FLIPS),
    FORM(BSF, NULL),
    FORM(BSR, NULL),
    FORM(CLC, NULL),
    FORM(STC, NULL),
    FORM(CMC, NULL),
    FORM(CLD, run_set_direction, false),
    FORM(STD, run_set_direction, true),
    {0},
};
