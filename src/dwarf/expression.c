/* SPDX-License-Identifier: MIT
 * Decodes the operations of an expression. */
#include "dwarf/expression.h"

enum operand_form {
    UNKNOWN,
    NONE,
    U8,
    S8,
    U16,
    S16,
    U32,
    S32,
    U64,
    ULEB,
    SLEB,
    ADDRESS,
    REFERENCE,
    BLOCK,
    SHORT_BLOCK,
};

static const uint8_t operand_forms[256][2] = {
    [DW_OP_addr] = {ADDRESS},
    [DW_OP_deref] = {NONE},
    [DW_OP_const1u] = {U8},
    [DW_OP_const1s] = {S8},
    [DW_OP_const2u] = {U16},
    [DW_OP_const2s] = {S16},
    [DW_OP_const4u] = {U32},
    [DW_OP_const4s] = {S32},
    [DW_OP_const8u] = {U64},
    [DW_OP_const8s] = {U64},
    [DW_OP_constu] = {ULEB},
    [DW_OP_consts] = {SLEB},
    [DW_OP_dup] = {NONE},
    [DW_OP_drop] = {NONE},
    [DW_OP_over] = {NONE},
    [DW_OP_pick] = {U8},
    [DW_OP_swap] = {NONE},
    [DW_OP_rot] = {NONE},
    [DW_OP_xderef] = {NONE},
    [DW_OP_abs] = {NONE},
    [DW_OP_and] = {NONE},
    [DW_OP_div] = {NONE},
    [DW_OP_minus] = {NONE},
    [DW_OP_mod] = {NONE},
    [DW_OP_mul] = {NONE},
    [DW_OP_neg] = {NONE},
    [DW_OP_not] = {NONE},
    [DW_OP_or] = {NONE},
    [DW_OP_plus] = {NONE},
    [DW_OP_plus_uconst] = {ULEB},
    [DW_OP_shl] = {NONE},
    [DW_OP_shr] = {NONE},
    [DW_OP_shra] = {NONE},
    [DW_OP_xor] = {NONE},
    [DW_OP_bra] = {S16},
    [DW_OP_eq] = {NONE},
    [DW_OP_ge] = {NONE},
    [DW_OP_gt] = {NONE},
    [DW_OP_le] = {NONE},
    [DW_OP_lt] = {NONE},
    [DW_OP_ne] = {NONE},
    [DW_OP_skip] = {S16},
    [DW_OP_regx] = {ULEB},
    [DW_OP_fbreg] = {SLEB},
    [DW_OP_bregx] = {ULEB, SLEB},
    [DW_OP_piece] = {ULEB},
    [DW_OP_deref_size] = {U8},
    [DW_OP_xderef_size] = {U8},
    [DW_OP_nop] = {NONE},
    [DW_OP_push_object_address] = {NONE},
    [DW_OP_call2] = {U16},
    [DW_OP_call4] = {U32},
    [DW_OP_call_ref] = {REFERENCE},
    [DW_OP_form_tls_address] = {NONE},
    [DW_OP_call_frame_cfa] = {NONE},
    [DW_OP_bit_piece] = {ULEB, ULEB},
    [DW_OP_implicit_value] = {BLOCK},
    [DW_OP_stack_value] = {NONE},
    [DW_OP_implicit_pointer] = {REFERENCE, SLEB},
    [DW_OP_addrx] = {ULEB},
    [DW_OP_constx] = {ULEB},
    [DW_OP_entry_value] = {BLOCK},
    [DW_OP_const_type] = {ULEB, SHORT_BLOCK},
    [DW_OP_regval_type] = {ULEB, ULEB},
    [DW_OP_deref_type] = {U8, ULEB},
    [DW_OP_xderef_type] = {U8, ULEB},
    [DW_OP_convert] = {ULEB},
    [DW_OP_reinterpret] = {ULEB},
    [DW_OP_GNU_push_tls_address] = {NONE},
    [DW_OP_GNU_uninit] = {NONE},
    [DW_OP_GNU_implicit_pointer] = {REFERENCE, SLEB},
    [DW_OP_GNU_entry_value] = {BLOCK},
    [DW_OP_GNU_const_type] = {ULEB, SHORT_BLOCK},
    [DW_OP_GNU_regval_type] = {ULEB, ULEB},
    [DW_OP_GNU_deref_type] = {U8, ULEB},
    [DW_OP_GNU_convert] = {ULEB},
    [DW_OP_GNU_reinterpret] = {ULEB},
    [DW_OP_GNU_parameter_ref] = {U32},
    [DW_OP_GNU_addr_index] = {ULEB},
    [DW_OP_GNU_const_index] = {ULEB},
    [DW_OP_GNU_variable_value] = {REFERENCE},
};

static ALWAYS_INLINE uint64_t read_operand(struct cursor *c, struct expression_format format,
                                           enum operand_form form, whet_bytes *block)
{
    switch (form) {
    case U8:
        return cursor_u8(c);
    case S8:
        return (uint64_t)(int8_t)cursor_u8(c);
    case U16:
        return cursor_u16(c);
    case S16:
        return (uint64_t)(int16_t)cursor_u16(c);
    case U32:
        return cursor_u32(c);
    case S32:
        return (uint64_t)(int32_t)cursor_u32(c);
    case U64:
        return cursor_u64(c);
    case ULEB:
        return cursor_uleb(c);
    case SLEB:
        return (uint64_t)cursor_sleb(c);
    case ADDRESS:
        return cursor_uint(c, format.address_size);
    case REFERENCE:
        return cursor_uint(c, format.reference_size);
    case BLOCK:
    case SHORT_BLOCK:
        *block = cursor_take(c, form == BLOCK ? cursor_uleb(c) : cursor_u8(c));
        return block->size;
    case UNKNOWN:
        cursor_fail(c);
        return 0;
    default:
        return 0;
    }
}

bool expression_next(struct cursor *c, struct expression_format format,
                     struct expression_operation *out)
{
    if (c->pos == c->end)
        return false;
    uint8_t opcode = *c->pos++;
    *out = (struct expression_operation){.opcode = opcode};
    if (opcode >= DW_OP_lit0 && opcode <= DW_OP_breg31) {
        out->operands[0] = (unsigned)(opcode - DW_OP_lit0) % 32;
        out->opcode = (uint8_t)(opcode - out->operands[0]);
        if (opcode >= DW_OP_breg0)
            out->operands[1] = (uint64_t)cursor_sleb(c);
        return !c->failed;
    }
    const uint8_t *forms = operand_forms[opcode];
    out->operands[0] = read_operand(c, format, forms[0], &out->block);
    if (forms[1])
        out->operands[1] = read_operand(c, format, forms[1], &out->block);
    return !c->failed;
}
