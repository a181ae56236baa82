/* SPDX-License-Identifier: MIT
 * Expressions whose values are known. */
#include "dwarf/read/expression_opcodes.h"
#include "support/support.h"
#include "whet/dwarf.h"

#define CODE(...) ((whet_bytes){(const uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__})})
#define LIT(n) (DW_OP_lit0 + (n))
#define MINUS(n) DW_OP_const1s, (uint8_t)-(n)

static const whet_dwarf_encoding wide = {5, 8, 4, false}, narrow_swapped = {5, 4, 4, true};

/* Register N, up to 40, holds 100 N. Memory below 1000 holds ten times its address, plus the size
 * of the read and its space. Anything else is 1000 times the need, plus what it is given. */
static bool supply(void *context, const whet_dwarf_request *request, uint64_t *value)
{
    (void)context;
    uint64_t number = request->number;
    if (request->need == WHET_DWARF_NEED_REGISTER) {
        *value = 100 * number;
        return number <= 40;
    }
    if (request->need == WHET_DWARF_NEED_MEMORY) {
        *value = 10 * number + request->size + request->space;
        return number < 1000;
    }
    *value = UINT64_C(1000) * request->need + number + request->expression.size;
    return true;
}

static const whet_dwarf_machine machine = {supply, NULL, 0x1000, NULL};

static int64_t value_from(const uint64_t *initial, whet_dwarf_encoding encoding, whet_bytes code)
{
    whet_dwarf_piece piece;
    size_t count = 1;
    CHECK(whet_dwarf_evaluate(code, encoding, &machine, initial, &piece, &count) == WHET_OK);
    CHECK(count == 1 && piece.place == WHET_DWARF_IN_MEMORY && piece.bit_size == 0);
    return (int64_t)piece.value;
}

static int64_t value_in(whet_dwarf_encoding encoding, whet_bytes code)
{
    return value_from(NULL, encoding, code);
}

static whet_status status_of(whet_bytes code)
{
    whet_dwarf_piece pieces[2];
    size_t count = COUNT_OF(pieces);
    return whet_dwarf_evaluate(code, wide, &machine, NULL, pieces, &count);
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
    assert_int_equal(value_from(&(uint64_t){50}, wide, CODE(LIT(8), DW_OP_minus)), 42);
}

TEST(the_machine_is_asked_for_what_it_alone_knows)
{
    GIVES(1000 * WHET_DWARF_NEED_FRAME_BASE - 8, DW_OP_fbreg, 0x78);
    GIVES(1000 * WHET_DWARF_NEED_FRAME_BASE - 8, DW_OP_fbreg, 0x78, DW_OP_nop);
    GIVES(1000 * WHET_DWARF_NEED_CFA + 1, DW_OP_call_frame_cfa, DW_OP_plus_uconst, 1);
    GIVES(1000 * WHET_DWARF_NEED_OBJECT_ADDRESS + 1, DW_OP_push_object_address, DW_OP_plus_uconst,
          1);
    GIVES(1000 * WHET_DWARF_NEED_TLS_ADDRESS + 9, LIT(9), DW_OP_form_tls_address);
    GIVES(1000 * WHET_DWARF_NEED_ENTRY_VALUE + 1, DW_OP_entry_value, 1, DW_OP_reg0);
    GIVES(1000 * WHET_DWARF_NEED_PARAMETER + 7, DW_OP_GNU_parameter_ref, 7, 0, 0, 0);
    GIVES(1000 * WHET_DWARF_NEED_VARIABLE + 7, DW_OP_GNU_variable_value, 7, 0, 0, 0);
    GIVES(50 + 2 + 3, LIT(3), LIT(5), DW_OP_xderef_size, 2);
}

/* A letter for each piece's place, then its value, and its size and offset in bits. */
static char *pieces_of(whet_bytes code)
{
    whet_dwarf_piece pieces[8];
    size_t count = COUNT_OF(pieces);
    CHECK(whet_dwarf_evaluate(code, wide, &machine, NULL, pieces, &count) == WHET_OK);
    char *result = "";
    for (const whet_dwarf_piece *p = pieces; p < pieces + count; p++)
        result = text("%s%c%" PRIu64 "%+" PRId64 "%.*s:%" PRIu64 "@%" PRIu64 " ", result,
                      "nmrvbp"[p->place], p->value, p->offset, BYTES(p->bytes), p->bit_size,
                      p->bit_offset);
    return result;
}

TEST(locations_come_whole_or_in_pieces)
{
    assert_string_equal(pieces_of((whet_bytes){0}), "n0+0:0@0 ");
    assert_string_equal(pieces_of(CODE(DW_OP_reg0 + 3)), "r3+0:0@0 ");
    assert_string_equal(pieces_of(CODE(DW_OP_regx, 50, DW_OP_GNU_uninit)), "r50+0:0@0 ");
    assert_string_equal(pieces_of(CODE(DW_OP_implicit_pointer, 9, 0, 0, 0, 0x7e)), "p9-2:0@0 ");
    assert_string_equal(
        pieces_of(CODE(DW_OP_reg0 + 1, DW_OP_piece, 4, DW_OP_piece, 2, DW_OP_breg0 + 2, 1,
                       DW_OP_bit_piece, 3, 5, LIT(7), DW_OP_stack_value, DW_OP_piece, 1,
                       DW_OP_implicit_value, 2, 'h', 'i', DW_OP_piece, 2)),
        "r1+0:32@0 n0+0:16@0 m201+0:3@5 v7+0:8@0 b0+0hi:16@0 ");
    FAILS(WHET_MALFORMED, DW_OP_reg0, LIT(1));
    FAILS(WHET_MALFORMED, DW_OP_reg0, DW_OP_piece, 1, DW_OP_reg0);
    FAILS(WHET_MALFORMED, DW_OP_stack_value);
    FAILS(WHET_OVER_LIMIT, DW_OP_piece, 1, DW_OP_piece, 1, DW_OP_piece, 1);
}

TEST(failures_are_told_apart)
{
    FAILS(WHET_NOT_FOUND, DW_OP_bregx, 41, 0);
    FAILS(WHET_NOT_FOUND, DW_OP_breg31, 0, DW_OP_deref);
    FAILS(WHET_UNSUPPORTED, DW_OP_addrx, 0);
    FAILS(WHET_MALFORMED, DW_OP_nop);
    FAILS(WHET_MALFORMED, LIT(1), 0x01);
    FAILS(WHET_MALFORMED, LIT(1), DW_OP_const2u, 0);
    FAILS(WHET_MALFORMED, LIT(1), DW_OP_plus);
    FAILS(WHET_MALFORMED, LIT(1), LIT(0), DW_OP_div);
    FAILS(WHET_MALFORMED, LIT(1), DW_OP_deref_size, 9);
    FAILS(WHET_MALFORMED, LIT(1), DW_OP_skip, 1, 0);
    FAILS(WHET_MALFORMED, LIT(1), DW_OP_skip, 0xfb, 0xff);
    FAILS(WHET_OVER_LIMIT, DW_OP_skip, 0xfd, 0xff);
    FAILS(WHET_OVER_LIMIT, LIT(1), DW_OP_skip, 0xfc, 0xff);
}

TEST(operations_that_describe_locations_are_parsed)
{
    whet_dwarf_operations it;
    whet_dwarf_operations_open(&it,
                               CODE(DW_OP_entry_value, 1, DW_OP_reg0 + 5, DW_OP_const_type, 9, 2, 7,
                                    8, DW_OP_implicit_pointer, 3, 0, 0, 0, 0x7f, DW_OP_reg31),
                               wide);
    whet_error err;
    whet_dwarf_operation op;
    CHECK(whet_dwarf_operations_next(&it, &op) && bytes_equal(op.block, CODE(DW_OP_reg0 + 5)));
    CHECK(whet_dwarf_operations_next(&it, &op) && op.operands[0] == 9 &&
          bytes_equal(op.block, CODE(7, 8)));
    CHECK(whet_dwarf_operations_next(&it, &op) && op.operands[0] == 3 &&
          op.operands[1] == UINT64_MAX);
    CHECK(whet_dwarf_operations_next(&it, &op) && op.opcode == DW_OP_reg0 && op.operands[0] == 31);
    CHECK(!whet_dwarf_operations_next(&it, &op) && whet_dwarf_operations_check(&it, &err));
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
        succeeded += status_of((whet_bytes){code, sizeof code}) == WHET_OK;
    }
    assert_in_range(succeeded, 1000, 99000);
}
