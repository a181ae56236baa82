/* SPDX-License-Identifier: MIT
 * Integer arithmetic and logic (Intel SDM volume 1, 7.3.2 and 7.3.4). */
#include "runahead/x86_64/forms.h"

/* The bits of `variant`. */
enum {
    WITH_CARRY = 1,
    BY_ONE = 2,     /* INC and DEC, which leave CF alone. */
    ONLY_FLAGS = 4, /* CMP and TEST. */
    SIGNED = 8,
};

static uint64_t flags_changed(const struct instruction *in)
{
    return in->variant & BY_ONE ? STATUS_FLAGS & ~CF : STATUS_FLAGS;
}

static void run_add(struct machine *m, const struct instruction *in)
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

static void run_subtract(struct machine *m, const struct instruction *in)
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

static void finish_logic(struct machine *m, const struct instruction *in, uint64_t result)
{
    if (!(in->variant & ONLY_FLAGS))
        put(m, in, 0, result);
    set_flags(m, STATUS_FLAGS & ~AF, flags_of_result(result, in->size), AF);
}

static void run_and(struct machine *m, const struct instruction *in)
{
    finish_logic(m, in, get(m, in, 0) & get(m, in, 1));
}

static void run_or(struct machine *m, const struct instruction *in)
{
    finish_logic(m, in, get(m, in, 0) | get(m, in, 1));
}

static void run_xor(struct machine *m, const struct instruction *in)
{
    finish_logic(m, in, get(m, in, 0) ^ get(m, in, 1));
}

static void run_not(struct machine *m, const struct instruction *in)
{
    put(m, in, 0, ~get(m, in, 0));
}

typedef unsigned __int128 uint128;

static uint128 widened(const struct instruction *in, uint64_t value)
{
    return in->variant & SIGNED ? (uint128)sign_extended(value, in->size)
                                : low_bytes(value, in->size);
}

/* Stores a double-width result: in AL and AH for bytes, otherwise in RAX and RDX at that size. */
static void set_pair(struct machine *m, unsigned size, uint64_t low, uint64_t high)
{
    set_register(m, RAX, size, low);
    set_register(m, size == 1 ? HIGH_BYTE + RAX : RDX, size, high);
}

static void note_overflow(struct machine *m, const struct instruction *in, uint128 product)
{
    set_flags(m, CF | OF, product == widened(in, (uint64_t)product) ? 0 : CF | OF,
              STATUS_FLAGS & ~(CF | OF));
}

static void run_multiply_accumulator(struct machine *m, const struct instruction *in)
{
    uint128 product = widened(in, m->registers[RAX]) * widened(in, get(m, in, 0));
    set_pair(m, in->size, (uint64_t)product, (uint64_t)(product >> 8 * in->size));
    note_overflow(m, in, product);
}

static void run_multiply(struct machine *m, const struct instruction *in)
{
    uint128 product = widened(in, get(m, in, 1)) * widened(in, get(m, in, 2));
    put(m, in, 0, (uint64_t)product);
    note_overflow(m, in, product);
}

static bool compile_signed_multiply(struct instruction *in, const struct decoded *decoded)
{
    if (decoded->info.operand_count_visible == 1)
        in->run = run_multiply_accumulator;
    if (decoded->info.operand_count_visible == 2)
        in->operands[2] = in->operands[0];
    return true;
}

static void run_divide(struct machine *m, const struct instruction *in)
{
    unsigned size = in->size;
    uint64_t high = size == 1 ? m->registers[RAX] >> 8 : m->registers[RDX];
    uint128 dividend = widened(in, high) << 8 * size | low_bytes(m->registers[RAX], size);
    uint128 divisor = widened(in, get(m, in, 0));
    if (divisor == 0)
        machine_stop(m, RUNAHEAD_FAULT);
    uint128 quotient = -dividend; /* For a signed division by -1, which could overflow in C. */
    if (!(in->variant & SIGNED))
        quotient = dividend / divisor;
    else if (divisor != (uint128)-1)
        quotient = (uint128)((__int128)dividend / (__int128)divisor);
    if (quotient != widened(in, (uint64_t)quotient))
        machine_stop(m, RUNAHEAD_FAULT);
    set_pair(m, size, (uint64_t)quotient, (uint64_t)(dividend - quotient * divisor));
    set_flags(m, 0, 0, STATUS_FLAGS);
}

const struct form x86_arithmetic[] = {
    FORM(ADD, run_add),
    FORM(ADC, run_add, WITH_CARRY),
    FORM(INC, run_add, BY_ONE),
    FORM(SUB, run_subtract),
    FORM(SBB, run_subtract, WITH_CARRY),
    FORM(DEC, run_subtract, BY_ONE),
    FORM(CMP, run_subtract, ONLY_FLAGS),
    FORM(NEG, run_negate),
    FORM(AND, run_and),
    FORM(TEST, run_and, ONLY_FLAGS),
    FORM(OR, run_or),
    FORM(XOR, run_xor),
    FORM(NOT, run_not),
    FORM(MUL, run_multiply_accumulator),
    FORM(IMUL, run_multiply, SIGNED, compile_signed_multiply),
    FORM(DIV, run_divide),
    FORM(IDIV, run_divide, SIGNED),
    {0},
};
