/* SPDX-License-Identifier: MIT
 * Integer arithmetic and logic (Intel SDM volume 1, 7.3.2 and 7.3.4). */
#include "runahead/x86_64/forms.h"

enum {
    WITH_CARRY = 1,
    BY_ONE = 2,     /* INC and DEC, which leave CF alone. */
    ONLY_FLAGS = 4, /* CMP and TEST. */
    SIGNED = 8,
};

static ALWAYS_INLINE uint64_t flags_changed(const struct instruction *in)
{
    return in->variant & BY_ONE ? STATUS_FLAGS & ~CF : STATUS_FLAGS;
}

static ALWAYS_INLINE void run_add(struct machine *m, const struct instruction *in)
{
    uint64_t a = get(m, in, 0), b = in->variant & BY_ONE ? 1 : get(m, in, 1);
    uint64_t sum = a + b + get_flags(m, in->variant & WITH_CARRY ? CF : 0);
    put(m, in, 0, sum);
    set_flags(m, flags_changed(in),
              flags_of_result(sum, in->size) | ((a ^ b ^ sum) & AF) |
                  flag_if(CF, top_bit((a & b) | ((a | b) & ~sum), in->size)) |
                  flag_if(OF, top_bit((a ^ sum) & (b ^ sum), in->size)),
              0);
}

static ALWAYS_INLINE void run_subtract(struct machine *m, const struct instruction *in)
{
    uint64_t a = get(m, in, 0), b = in->variant & BY_ONE ? 1 : get(m, in, 1);
    uint64_t difference = a - b - get_flags(m, in->variant & WITH_CARRY ? CF : 0);
    if (!(in->variant & ONLY_FLAGS))
        put(m, in, 0, difference);
    set_flags(m, flags_changed(in), flags_of_difference(a, b, difference, in->size), 0);
}

static void run_negate(struct machine *m, const struct instruction *in)
{
    uint64_t value = get(m, in, 0);
    put(m, in, 0, -value);
    set_flags(m, STATUS_FLAGS, flags_of_difference(0, value, -value, in->size), 0);
}

static ALWAYS_INLINE void finish_logic(struct machine *m, const struct instruction *in,
                                       uint64_t result)
{
    if (!(in->variant & ONLY_FLAGS))
        put(m, in, 0, result);
    set_flags(m, STATUS_FLAGS & ~AF, flags_of_result(result, in->size), AF);
}

static ALWAYS_INLINE void run_and(struct machine *m, const struct instruction *in)
{
    finish_logic(m, in, get(m, in, 0) & get(m, in, 1));
}

static ALWAYS_INLINE void run_or(struct machine *m, const struct instruction *in)
{
    finish_logic(m, in, get(m, in, 0) | get(m, in, 1));
}

static ALWAYS_INLINE void run_xor(struct machine *m, const struct instruction *in)
{
    finish_logic(m, in, get(m, in, 0) ^ get(m, in, 1));
}

static void run_not(struct machine *m, const struct instruction *in)
{
    put(m, in, 0, ~get(m, in, 0));
}

typedef unsigned __int128 wide;

static wide widened(const struct instruction *in, uint64_t value)
{
    return in->variant & SIGNED ? (wide)sign_extended(value, in->size) : low_bytes(value, in->size);
}

/* AL and AH, or the accumulator and the same part of RDX. */
static void set_pair(struct machine *m, unsigned size, uint64_t low, uint64_t high)
{
    set_register(m, RAX, size, low);
    set_register(m, size == 1 ? HIGH_BYTE + RAX : RDX, size, high);
}

static void note_overflow(struct machine *m, const struct instruction *in, wide product)
{
    set_flags(m, CF | OF, product == widened(in, (uint64_t)product) ? 0 : CF | OF,
              STATUS_FLAGS & ~(CF | OF));
}

static void run_multiply_accumulator(struct machine *m, const struct instruction *in)
{
    wide product = widened(in, m->registers[RAX]) * widened(in, get(m, in, 0));
    set_pair(m, in->size, (uint64_t)product, (uint64_t)(product >> 8 * in->size));
    note_overflow(m, in, product);
}

static void run_multiply(struct machine *m, const struct instruction *in)
{
    wide product = widened(in, get(m, in, 1)) * widened(in, get(m, in, 2));
    put(m, in, 0, (uint64_t)product);
    note_overflow(m, in, product);
}

static bool compile_signed_multiply(struct instruction *in, const struct decoded *decoded)
{
    if (decoded->about.operand_count_visible == 1)
        in->run = run_multiply_accumulator;
    if (decoded->about.operand_count_visible == 2)
        in->operands[2] = in->operands[0];
    return true;
}

static void run_divide(struct machine *m, const struct instruction *in)
{
    unsigned size = in->size;
    uint64_t high = size == 1 ? m->registers[RAX] >> 8 : m->registers[RDX];
    wide dividend = widened(in, high) << 8 * size | low_bytes(m->registers[RAX], size);
    wide divisor = widened(in, get(m, in, 0));
    if (divisor == 0)
        machine_stop(m, RUNAHEAD_FAULT);
    wide quotient = !(in->variant & SIGNED) ? dividend / divisor
                    : divisor == (wide)-1   ? -dividend
                                            : (wide)((__int128)dividend / (__int128)divisor);
    if (quotient != widened(in, (uint64_t)quotient))
        machine_stop(m, RUNAHEAD_FAULT);
    set_pair(m, size, (uint64_t)quotient, (uint64_t)(dividend - quotient * divisor));
    set_flags(m, 0, 0, STATUS_FLAGS);
}

SHAPES(add_shapes, run_add, 0);
SHAPES(sub_shapes, run_subtract, 0);
SHAPES(cmp_shapes, run_subtract, ONLY_FLAGS);
SHAPES(and_shapes, run_and, 0);
SHAPES(test_shapes, run_and, ONLY_FLAGS);
SHAPES(or_shapes, run_or, 0);
SHAPES(xor_shapes, run_xor, 0);

const struct form x86_arithmetic[] = {
    FORM(ADD, run_add, .shapes = &add_shapes),
    FORM(ADC, run_add, WITH_CARRY),
    FORM(INC, run_add, BY_ONE),
    FORM(SUB, run_subtract, .shapes = &sub_shapes),
    FORM(SBB, run_subtract, WITH_CARRY),
    FORM(DEC, run_subtract, BY_ONE),
    FORM(CMP, run_subtract, ONLY_FLAGS, .shapes = &cmp_shapes),
    FORM(NEG, run_negate),
    FORM(AND, run_and, .shapes = &and_shapes),
    FORM(TEST, run_and, ONLY_FLAGS, .shapes = &test_shapes),
    FORM(OR, run_or, .shapes = &or_shapes),
    FORM(XOR, run_xor, .shapes = &xor_shapes),
    FORM(NOT, run_not),
    FORM(MUL, run_multiply_accumulator),
    FORM(IMUL, run_multiply, SIGNED, compile_signed_multiply),
    FORM(DIV, run_divide),
    FORM(IDIV, run_divide, SIGNED),
    {0},
};
