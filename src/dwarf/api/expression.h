/* SPDX-License-Identifier: MIT
 * Decodes the operations of an expression (DWARF 5, 2.5 and 7.7.1). */
#pragma once

#include "base/cursor.h"
#include "dwarf/read/export.h"
#include "dwarf/read/expression_opcodes.h"

enum operand_form {
    OPERAND_UNKNOWN,
    OPERAND_NONE,
    OPERAND_U8,
    OPERAND_S8,
    OPERAND_U16,
    OPERAND_S16,
    OPERAND_U32,
    OPERAND_S32,
    OPERAND_U64,
    OPERAND_ULEB,
    OPERAND_SLEB,
    OPERAND_ADDRESS,
    OPERAND_REFERENCE,
    OPERAND_BLOCK,
    OPERAND_SHORT_BLOCK,
};

/* The `enum operand_form` of each opcode's two operands. */
extern const uint8_t expression_operand_forms[256][2];

static ALWAYS_INLINE uint64_t expression_operand(struct cursor *c, whet_dwarf_encoding encoding,
                                                 enum operand_form form, whet_bytes *block)
{
    switch (form) {
    case OPERAND_U8:
        return cursor_u8(c);
    case OPERAND_S8:
        return (uint64_t)(int8_t)cursor_u8(c);
    case OPERAND_U16:
        return cursor_u16(c);
    case OPERAND_S16:
        return (uint64_t)(int16_t)cursor_u16(c);
    case OPERAND_U32:
        return cursor_u32(c);
    case OPERAND_S32:
        return (uint64_t)(int32_t)cursor_u32(c);
    case OPERAND_U64:
        return cursor_u64(c);
    case OPERAND_ULEB:
        return cursor_uleb(c);
    case OPERAND_SLEB:
        return (uint64_t)cursor_sleb(c);
    case OPERAND_ADDRESS:
        return cursor_uint(c, encoding.address_size);
    case OPERAND_REFERENCE:
        return cursor_uint(c, encoding.version == 2 ? encoding.address_size : encoding.offset_size);
    case OPERAND_BLOCK:
    case OPERAND_SHORT_BLOCK:
        *block = cursor_take(c, form == OPERAND_BLOCK ? cursor_uleb(c) : cursor_u8(c));
        return block->size;
    case OPERAND_UNKNOWN:
        cursor_fail(c);
        return 0;
    default:
        return 0;
    }
}

/* False at the end of the expression. An unknown or truncated operation also fails the cursor. */
static ALWAYS_INLINE bool expression_read(struct cursor *c, whet_dwarf_encoding encoding,
                                          whet_dwarf_operation *out)
{
    if (c->pos == c->end)
        return false;
    unsigned opcode = *c->pos++;
    if (opcode - DW_OP_lit0 <= DW_OP_breg31 - DW_OP_lit0) {
        unsigned number = (opcode - DW_OP_lit0) % 32;
        *out = (whet_dwarf_operation){.opcode = (uint8_t)(opcode - number), .operands = {number}};
        if (opcode < DW_OP_breg0)
            return true;
        out->operands[1] = (uint64_t)cursor_sleb(c);
        return !c->failed;
    }
    *out = (whet_dwarf_operation){.opcode = (uint8_t)opcode};
    /* The commonest forms get their own tests, which are predicted better than a switch. */
    const uint8_t *forms = expression_operand_forms[opcode];
    if (forms[0] == OPERAND_NONE)
        return true;
    if (forms[0] == OPERAND_SLEB) {
        out->operands[0] = (uint64_t)cursor_sleb(c);
        return !c->failed;
    }
    if (forms[0] == OPERAND_ULEB)
        out->operands[0] = cursor_uleb(c);
    else
        out->operands[0] = expression_operand(c, encoding, forms[0], &out->block);
    if (unlikely(forms[1]))
        out->operands[1] = expression_operand(c, encoding, forms[1], &out->block);
    return !c->failed;
}
