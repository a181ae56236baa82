/* SPDX-License-Identifier: MIT
 * Integer and floating-point operations and conversions for DWARF expressions. */
#include "dwarf/api/expression_value.h"

#include <math.h>

#include "base/compiler.h"
#include "dwarf/read/expression_opcodes.h"

static int64_t as_signed(struct value value)
{
    unsigned unused_bits = (64 - 8u * value.type.size) % 64;
    return (int64_t)(value.bits << unused_bits) >> unused_bits;
}

union reals {
    uint64_t wide_bits;
    double wide;
    uint32_t narrow_bits;
    float narrow;
};

static double as_real(struct value value)
{
    if (value.type.size == 8)
        return (union reals){.wide_bits = value.bits}.wide;
    return (union reals){.narrow_bits = (uint32_t)value.bits}.narrow;
}

static struct value of_real(long double real, struct value_type type)
{
    if (type.size == 8)
        return (struct value){(union reals){.wide = (double)real}.wide_bits, type};
    return (struct value){(union reals){.narrow = (float)real}.narrow_bits, type};
}

bool value_unary(uint8_t opcode, struct value *a)
{
    if (a->type.kind == VALUE_FLOAT) {
        *a = of_real(opcode == DW_OP_abs ? fabs(as_real(*a)) : -as_real(*a), a->type);
        return opcode != DW_OP_not;
    }
    if (opcode == DW_OP_not)
        *a = value_make(~a->bits, a->type);
    else if (opcode == DW_OP_neg || (a->type.kind != VALUE_UNSIGNED && as_signed(*a) < 0))
        *a = value_make(-a->bits, a->type);
    return true;
}

static bool compare(uint8_t opcode, struct value a, struct value b)
{
    int order = COMPARE(as_signed(a), as_signed(b));
    if (a.type.kind == VALUE_UNSIGNED) {
        order = COMPARE(a.bits, b.bits);
    } else if (a.type.kind == VALUE_FLOAT) {
        if (isunordered(as_real(a), as_real(b)))
            return opcode == DW_OP_ne;
        order = COMPARE(as_real(a), as_real(b));
    }
    if (order == 0)
        return opcode == DW_OP_eq || opcode == DW_OP_ge || opcode == DW_OP_le;
    if (order < 0)
        return opcode == DW_OP_ne || opcode == DW_OP_lt || opcode == DW_OP_le;
    return opcode == DW_OP_ne || opcode == DW_OP_gt || opcode == DW_OP_ge;
}

static bool real_binary(uint8_t opcode, struct value *a, struct value b)
{
    double x = as_real(*a), y = as_real(b);
    if (opcode == DW_OP_plus || opcode == DW_OP_minus)
        *a = of_real(opcode == DW_OP_plus ? x + y : x - y, a->type);
    else if (opcode == DW_OP_mul || opcode == DW_OP_div)
        *a = of_real(opcode == DW_OP_mul ? x * y : x / y, a->type);
    else
        return false;
    return true;
}

/* `b` is not zero. */
static uint64_t divide(uint8_t opcode, struct value a, struct value b)
{
    bool quotient = opcode == DW_OP_div;
    if (a.type.kind == VALUE_UNSIGNED || (a.type.kind == VALUE_GENERIC && !quotient))
        return quotient ? a.bits / b.bits : a.bits % b.bits;
    int64_t x = as_signed(a), y = as_signed(b);
    if (y == -1) /* INT64_MIN / -1 traps. */
        return quotient ? -a.bits : 0;
    return (uint64_t)(quotient ? x / y : x % y);
}

static uint64_t integer_binary(uint8_t opcode, struct value a, struct value b)
{
    switch (opcode) {
    case DW_OP_and:
        return a.bits & b.bits;
    case DW_OP_or:
        return a.bits | b.bits;
    case DW_OP_xor:
        return a.bits ^ b.bits;
    case DW_OP_plus:
        return a.bits + b.bits;
    case DW_OP_minus:
        return a.bits - b.bits;
    case DW_OP_mul:
        return a.bits * b.bits;
    case DW_OP_shl:
        return b.bits < 64 ? a.bits << b.bits : 0;
    case DW_OP_shr:
        return b.bits < 64 ? a.bits >> b.bits : 0;
    case DW_OP_shra:
        return (uint64_t)(as_signed(a) >> MIN(b.bits, 63));
    default:
        return divide(opcode, a, b);
    }
}

bool value_binary(uint8_t opcode, struct value *a, struct value b, struct value_type generic)
{
    bool is_shift = opcode >= DW_OP_shl && opcode <= DW_OP_shra && b.type.kind != VALUE_FLOAT;
    if (!is_shift && (a->type.kind != b.type.kind || a->type.size != b.type.size))
        return false;
    if (opcode >= DW_OP_eq && opcode <= DW_OP_ne) {
        *a = (struct value){compare(opcode, *a, b), generic};
        return true;
    }
    if (a->type.kind == VALUE_FLOAT)
        return real_binary(opcode, a, b);
    if (b.bits == 0 && (opcode == DW_OP_div || opcode == DW_OP_mod))
        return false;
    *a = value_make(integer_binary(opcode, *a, b), a->type);
    return true;
}

bool value_convert(struct value *a, struct value_type to)
{
    bool is_signed = a->type.kind == VALUE_SIGNED;
    if (a->type.kind != VALUE_FLOAT) {
        if (to.kind == VALUE_FLOAT)
            *a = of_real(is_signed ? (long double)as_signed(*a) : (long double)a->bits, to);
        else
            *a = value_make(is_signed ? (uint64_t)as_signed(*a) : a->bits, to);
        return true;
    }
    double real = as_real(*a);
    if (to.kind == VALUE_FLOAT)
        *a = of_real(real, to);
    else if (real >= -0x1p63 && real < 0x1p64)
        *a = value_make(real < 0 ? (uint64_t)(int64_t)real : (uint64_t)real, to);
    else
        return false;
    return true;
}
