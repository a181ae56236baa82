/* SPDX-License-Identifier: MIT
 * The operands of each operation, and the public iterator over an expression. */
#include "dwarf/read/expression.h"

#include "base/error.h"

const uint8_t expression_operand_forms[256][2] = {
    [DW_OP_addr] = {OPERAND_ADDRESS},
    [DW_OP_deref] = {OPERAND_NONE},
    [DW_OP_const1u] = {OPERAND_U8},
    [DW_OP_const1s] = {OPERAND_S8},
    [DW_OP_const2u] = {OPERAND_U16},
    [DW_OP_const2s] = {OPERAND_S16},
    [DW_OP_const4u] = {OPERAND_U32},
    [DW_OP_const4s] = {OPERAND_S32},
    [DW_OP_const8u] = {OPERAND_U64},
    [DW_OP_const8s] = {OPERAND_U64},
    [DW_OP_constu] = {OPERAND_ULEB},
    [DW_OP_consts] = {OPERAND_SLEB},
    [DW_OP_dup] = {OPERAND_NONE},
    [DW_OP_drop] = {OPERAND_NONE},
    [DW_OP_over] = {OPERAND_NONE},
    [DW_OP_pick] = {OPERAND_U8},
    [DW_OP_swap] = {OPERAND_NONE},
    [DW_OP_rot] = {OPERAND_NONE},
    [DW_OP_xderef] = {OPERAND_NONE},
    [DW_OP_abs] = {OPERAND_NONE},
    [DW_OP_and] = {OPERAND_NONE},
    [DW_OP_div] = {OPERAND_NONE},
    [DW_OP_minus] = {OPERAND_NONE},
    [DW_OP_mod] = {OPERAND_NONE},
    [DW_OP_mul] = {OPERAND_NONE},
    [DW_OP_neg] = {OPERAND_NONE},
    [DW_OP_not] = {OPERAND_NONE},
    [DW_OP_or] = {OPERAND_NONE},
    [DW_OP_plus] = {OPERAND_NONE},
    [DW_OP_plus_uconst] = {OPERAND_ULEB},
    [DW_OP_shl] = {OPERAND_NONE},
    [DW_OP_shr] = {OPERAND_NONE},
    [DW_OP_shra] = {OPERAND_NONE},
    [DW_OP_xor] = {OPERAND_NONE},
    [DW_OP_bra] = {OPERAND_S16},
    [DW_OP_eq] = {OPERAND_NONE},
    [DW_OP_ge] = {OPERAND_NONE},
    [DW_OP_gt] = {OPERAND_NONE},
    [DW_OP_le] = {OPERAND_NONE},
    [DW_OP_lt] = {OPERAND_NONE},
    [DW_OP_ne] = {OPERAND_NONE},
    [DW_OP_skip] = {OPERAND_S16},
    [DW_OP_regx] = {OPERAND_ULEB},
    [DW_OP_fbreg] = {OPERAND_SLEB},
    [DW_OP_bregx] = {OPERAND_ULEB, OPERAND_SLEB},
    [DW_OP_piece] = {OPERAND_ULEB},
    [DW_OP_deref_size] = {OPERAND_U8},
    [DW_OP_xderef_size] = {OPERAND_U8},
    [DW_OP_nop] = {OPERAND_NONE},
    [DW_OP_push_object_address] = {OPERAND_NONE},
    [DW_OP_call2] = {OPERAND_U16},
    [DW_OP_call4] = {OPERAND_U32},
    [DW_OP_call_ref] = {OPERAND_REFERENCE},
    [DW_OP_form_tls_address] = {OPERAND_NONE},
    [DW_OP_call_frame_cfa] = {OPERAND_NONE},
    [DW_OP_bit_piece] = {OPERAND_ULEB, OPERAND_ULEB},
    [DW_OP_implicit_value] = {OPERAND_BLOCK},
    [DW_OP_stack_value] = {OPERAND_NONE},
    [DW_OP_implicit_pointer] = {OPERAND_REFERENCE, OPERAND_SLEB},
    [DW_OP_addrx] = {OPERAND_ULEB},
    [DW_OP_constx] = {OPERAND_ULEB},
    [DW_OP_entry_value] = {OPERAND_BLOCK},
    [DW_OP_const_type] = {OPERAND_ULEB, OPERAND_SHORT_BLOCK},
    [DW_OP_regval_type] = {OPERAND_ULEB, OPERAND_ULEB},
    [DW_OP_deref_type] = {OPERAND_U8, OPERAND_ULEB},
    [DW_OP_xderef_type] = {OPERAND_U8, OPERAND_ULEB},
    [DW_OP_convert] = {OPERAND_ULEB},
    [DW_OP_reinterpret] = {OPERAND_ULEB},
    [DW_OP_GNU_push_tls_address] = {OPERAND_NONE},
    [DW_OP_GNU_uninit] = {OPERAND_NONE},
    [DW_OP_GNU_implicit_pointer] = {OPERAND_REFERENCE, OPERAND_SLEB},
    [DW_OP_GNU_entry_value] = {OPERAND_BLOCK},
    [DW_OP_GNU_const_type] = {OPERAND_ULEB, OPERAND_SHORT_BLOCK},
    [DW_OP_GNU_regval_type] = {OPERAND_ULEB, OPERAND_ULEB},
    [DW_OP_GNU_deref_type] = {OPERAND_U8, OPERAND_ULEB},
    [DW_OP_GNU_convert] = {OPERAND_ULEB},
    [DW_OP_GNU_reinterpret] = {OPERAND_ULEB},
    [DW_OP_GNU_parameter_ref] = {OPERAND_U32},
    [DW_OP_GNU_addr_index] = {OPERAND_ULEB},
    [DW_OP_GNU_const_index] = {OPERAND_ULEB},
    [DW_OP_GNU_variable_value] = {OPERAND_REFERENCE},
};

struct operations {
    struct cursor cursor;
    const uint8_t *start;
    whet_dwarf_encoding encoding;
};

EXPORT_INLINE void whet_dwarf_operations_open(whet_dwarf_operations *it, whet_bytes expression,
                                              whet_dwarf_encoding encoding)
{
    struct cursor c = cursor_open(expression, order_flip(encoding.big_endian));
    *PRIVATE(struct operations, it) = (struct operations){c, c.pos, encoding};
}

EXPORT_INLINE bool whet_dwarf_operations_next(whet_dwarf_operations *it,
                                              whet_dwarf_operation *operation)
{
    struct operations *self = PRIVATE(struct operations, it);
    return expression_next(&self->cursor, self->encoding, operation);
}

EXPORT_INLINE bool whet_dwarf_operations_check(const whet_dwarf_operations *it, whet_error *err)
{
    const struct operations *self = PRIVATE(const struct operations, it);
    return !self->cursor.failed ||
           error_set(err, WHET_MALFORMED, "expression+%#zx: an operation is unknown or cut short",
                     (size_t)(self->cursor.pos - self->start));
}
