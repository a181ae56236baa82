/* SPDX-License-Identifier: MIT
 * Expressions whose values are known. */
#include "dwarf/expression.h"
#include "support/support.h"

#define CODE(...) ((whet_bytes){(const uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__})})
#define LIT(n) (DW_OP_lit0 + (n))
#define MINUS(n) DW_OP_const1s, (uint8_t)-(n)

static const struct expression_format wide = {8, 4, false}, narrow_swapped = {4, 4, true};

/* Register N, up to 40, holds 100 N. */
static bool read_register(void *context, uint64_t number, uint64_t *value)
{
    (void)context;
    *value = 100 * number;
    return number <= 40;
}

/* Memory below 1000 holds ten times its address, plus the size of the read. */
static bool read_memory(void *context, uint64_t address, unsigned size, uint64_t *value)
{
    (void)context;
    *value = 10 * address + size;
    return address < 1000;
}

static const struct expression_machine machine = {read_register, read_memory, NULL, 0x1000};

static int64_t value_in(struct expression_format format, whet_bytes code)
{
    uint64_t value;
    assert_int_equal(expression_evaluate(code, format, &machine, NULL, &value), EXPRESSION_OK);
    return (int64_t)value;
}

static enum expression_status status_of(whet_bytes code)
{
    uint64_t value;
    return expression_evaluate(code, wide, &machine, NULL, &value);
}

#define GIVES(want, ...) assert_int_equal(value_in(wide, CODE(__VA_ARGS__)), want)
#define FAILS(want, ...) assert_int_equal(status_of(CODE(__VA_ARGS__)), want)

TEST(constants_registers_and_memory)
{
    GIVES(31, LIT(31));
    GIVES(0xfffe, DW_OP_const2u, 0xfe, 0xff);
    GIVES(-2, DW_OP_const2s, 0xfe, 0xff);
    GIVES(0x80000000, DW_OP_const4u, 0, 0, 0, 0x80);
    GIVES(INT32_MIN, DW_OP_const4s, 0, 0, 0, 0x80);
    GIVES(12857, DW_OP_constu, 0xb9, 100);
    GIVES(-129, DW_OP_consts, 0xff, 0x7e);
    GIVES(0x1005, DW_OP_addr, 5, 0, 0, 0, 0, 0, 0, 0);
    GIVES(3099, DW_OP_breg31, 0x7f);
    GIVES(4002, DW_OP_bregx, 40, 2);
    GIVES(7088, DW_OP_breg0 + 7, 8, DW_OP_deref);
    GIVES(52, LIT(5), DW_OP_deref_size, 2);
}

TEST(arithmetic_and_comparisons)
{
    GIVES(-2, LIT(5), LIT(7), DW_OP_minus);
    GIVES(135, LIT(3), LIT(4), DW_OP_plus, DW_OP_plus_uconst, 0x80, 1);
    GIVES(-3, MINUS(7), LIT(2), DW_OP_div);
    GIVES(INT64_MIN, LIT(1), DW_OP_const1u, 63, DW_OP_shl, MINUS(1), DW_OP_div);
    GIVES(5, MINUS(1), LIT(10), DW_OP_mod); /* Unsigned, as in gdb and libgcc. */
    GIVES(42, MINUS(6), DW_OP_abs, MINUS(7), DW_OP_neg, DW_OP_mul);
    GIVES(~((12 & 10) | (5 ^ 6)), LIT(12), LIT(10), DW_OP_and, LIT(5), LIT(6), DW_OP_xor, DW_OP_or,
          DW_OP_not);
    GIVES(-4, MINUS(16), LIT(2), DW_OP_shra);
    GIVES(INT64_MAX, MINUS(1), LIT(1), DW_OP_shr);
    GIVES(0, LIT(1), DW_OP_const1u, 64, DW_OP_shl);
    GIVES(-1, MINUS(16), DW_OP_const1u, 200, DW_OP_shra);
    const uint8_t tests[] = {DW_OP_lt, DW_OP_le, DW_OP_eq, DW_OP_ne, DW_OP_ge, DW_OP_gt};
    for (size_t i = 0; i < COUNT_OF(tests); i++) {
        GIVES("110100"[i] - '0', MINUS(1), LIT(1), tests[i]);
        GIVES("011010"[i] - '0', LIT(1), LIT(1), tests[i]);
    }
}

TEST(values_are_as_wide_as_an_address)
{
    assert_int_equal(value_in(narrow_swapped, CODE(DW_OP_const2u, 1, 2)), 0x0102);
    assert_int_equal(value_in(narrow_swapped, CODE(LIT(0), LIT(1), DW_OP_minus)), UINT32_MAX);
    assert_int_equal(value_in(narrow_swapped, CODE(LIT(1), LIT(31), DW_OP_shl, LIT(0), DW_OP_lt)),
                     1);
    assert_int_equal(value_in(narrow_swapped, CODE(LIT(1), DW_OP_deref)), 14);
}

TEST(the_stack_and_branches)
{
    GIVES(2, LIT(1), LIT(2), LIT(3), DW_OP_rot);
    GIVES(1, LIT(1), LIT(2), LIT(3), DW_OP_rot, DW_OP_drop);
    GIVES(3, LIT(1), LIT(2), LIT(3), DW_OP_rot, DW_OP_pick, 2);
    GIVES(1, LIT(1), LIT(2), DW_OP_nop, DW_OP_skip, 1, 0, DW_OP_swap, DW_OP_over);
    /* 5! */
    GIVES(120, LIT(1), LIT(5), DW_OP_dup, DW_OP_rot, DW_OP_mul, DW_OP_swap, LIT(1), DW_OP_minus,
          DW_OP_dup, DW_OP_bra, 0xf6, 0xff, DW_OP_drop);
    uint64_t initial = 50, value;
    CHECK(expression_evaluate(CODE(LIT(8), DW_OP_minus), wide, &machine, &initial, &value) ==
          EXPRESSION_OK);
    assert_int_equal(value, 42);
}

TEST(failures_are_told_apart)
{
    FAILS(EXPRESSION_NO_REGISTER, DW_OP_bregx, 41, 0);
    FAILS(EXPRESSION_NO_MEMORY, DW_OP_breg31, 0, DW_OP_deref);
    FAILS(EXPRESSION_UNSUPPORTED, DW_OP_fbreg, 0);
    FAILS(EXPRESSION_MALFORMED, DW_OP_nop);
    FAILS(EXPRESSION_MALFORMED, LIT(1), 0x01);
    FAILS(EXPRESSION_MALFORMED, LIT(1), DW_OP_const2u, 0);
    FAILS(EXPRESSION_MALFORMED, LIT(1), DW_OP_plus);
    FAILS(EXPRESSION_MALFORMED, LIT(1), LIT(0), DW_OP_div);
    FAILS(EXPRESSION_MALFORMED, LIT(1), DW_OP_deref_size, 9);
    FAILS(EXPRESSION_MALFORMED, LIT(1), DW_OP_skip, 1, 0);
    FAILS(EXPRESSION_MALFORMED, LIT(1), DW_OP_skip, 0xfb, 0xff);
    FAILS(EXPRESSION_OVER_LIMIT, DW_OP_skip, 0xfd, 0xff);
    FAILS(EXPRESSION_OVER_LIMIT, LIT(1), DW_OP_skip, 0xfc, 0xff);
}

TEST(operations_that_describe_locations_are_parsed)
{
    struct cursor c = cursor_open(CODE(DW_OP_entry_value, 1, DW_OP_reg0 + 5, DW_OP_const_type, 9, 2,
                                       7, 8, DW_OP_implicit_pointer, 3, 0, 0, 0, 0x7f, DW_OP_reg31),
                                  false);
    struct expression_operation op;
    CHECK(expression_next(&c, wide, &op) && bytes_equal(op.block, CODE(DW_OP_reg0 + 5)));
    CHECK(expression_next(&c, wide, &op) && op.operands[0] == 9 &&
          bytes_equal(op.block, CODE(7, 8)));
    CHECK(expression_next(&c, wide, &op) && op.operands[0] == 3 && op.operands[1] == UINT64_MAX);
    CHECK(expression_next(&c, wide, &op) && op.opcode == DW_OP_reg0 && op.operands[0] == 31);
    CHECK(!expression_next(&c, wide, &op) && !c.failed);
}

TEST(random_programs_end)
{
    uint64_t seed = 1;
    size_t succeeded = 0;
    for (int round = 0; round < 100000; round++) {
        uint8_t code[12];
        for (size_t i = 0; i < sizeof code; i++)
            code[i] = (uint8_t)(i < 4 ? LIT(random_below(&seed, 32))
                                      : random_below(&seed, round % 2 ? 0x38 : 0x100));
        succeeded += status_of((whet_bytes){code, sizeof code}) == EXPRESSION_OK;
    }
    assert_in_range(succeeded, 1000, 99000);
}
