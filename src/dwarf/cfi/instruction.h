/* SPDX-License-Identifier: MIT
 * Decodes call frame instructions (DWARF 5, 6.4.2 and 7.24). */
#pragma once

#include "dwarf/cfi/cfi.h"
#include "dwarf/read/constants.h"

/* Reads the operands of an instruction whose opcode byte holds no operand. */
static ALWAYS_INLINE void cfi_read_operands(struct cursor *c, const whet_cfi_section *section,
                                            const whet_cfi_cie *cie, whet_cfi_instruction *out)
{
    uint64_t factor = (uint64_t)cie->data_alignment;
    switch (out->opcode) {
    case DW_CFA_remember_state:
    case DW_CFA_restore_state:
    case DW_CFA_AARCH64_negate_ra_state:
        break;
    case DW_CFA_set_loc: {
        struct cursor copy = *c; /* So that the caller's cursor can stay in registers. */
        out->operand = cfi_read_pointer(&copy, section, cie->fde_encoding, cie->address_size, 0);
        *c = copy;
        break;
    }
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        out->operand =
            cursor_uint(c, 1u << (out->opcode - DW_CFA_advance_loc1)) * cie->code_alignment;
        break;
    case DW_CFA_restore_extended:
    case DW_CFA_undefined:
    case DW_CFA_same_value:
    case DW_CFA_def_cfa_register:
        out->column = cursor_uleb(c);
        break;
    case DW_CFA_register:
    case DW_CFA_def_cfa:
        out->column = cursor_uleb(c);
        out->operand = cursor_uleb(c);
        break;
    case DW_CFA_GNU_args_size:
        out->operand = cursor_uleb(c);
        break;
    case DW_CFA_def_cfa_offset_sf:
        out->operand = (uint64_t)cursor_sleb(c) * factor;
        break;
    case DW_CFA_offset_extended:
    case DW_CFA_val_offset:
        out->column = cursor_uleb(c);
        out->operand = cursor_uleb(c) * factor;
        break;
    case DW_CFA_GNU_negative_offset_extended:
        out->column = cursor_uleb(c);
        out->operand = -(cursor_uleb(c) * factor);
        break;
    case DW_CFA_offset_extended_sf:
    case DW_CFA_def_cfa_sf:
    case DW_CFA_val_offset_sf:
        out->column = cursor_uleb(c);
        out->operand = (uint64_t)cursor_sleb(c) * factor;
        break;
    case DW_CFA_expression:
    case DW_CFA_val_expression:
        out->column = cursor_uleb(c);
        out->expression = cursor_take(c, cursor_uleb(c));
        break;
    case DW_CFA_def_cfa_expression:
        out->expression = cursor_take(c, cursor_uleb(c));
        break;
    default:
        c->pos--;
        cursor_fail(c);
    }
}

/* `c` holds instructions of `cie` or of one of its FDEs. False at their end; an unknown or
 * truncated instruction also fails the cursor. The four commonest instructions get their own tests,
 * which are predicted better than a switch and merge with the caller's tests. */
static ALWAYS_INLINE bool cfi_read_instruction(struct cursor *c, const whet_cfi_section *section,
                                               const whet_cfi_cie *cie, whet_cfi_instruction *out)
{
    if (c->pos == c->end)
        return false;
    unsigned byte = *c->pos++;
    if (byte - DW_CFA_advance_loc < 0x40) {
        *out = (whet_cfi_instruction){.opcode = DW_CFA_advance_loc,
                                      .operand = (byte - DW_CFA_advance_loc) * cie->code_alignment};
        return true;
    }
    if (byte == DW_CFA_nop) {
        *out = (whet_cfi_instruction){.opcode = DW_CFA_nop};
        return true;
    }
    if (byte == DW_CFA_def_cfa_offset) {
        *out = (whet_cfi_instruction){.opcode = DW_CFA_def_cfa_offset, .operand = cursor_uleb(c)};
    } else if (byte - DW_CFA_offset < 0x40) {
        *out = (whet_cfi_instruction){.opcode = DW_CFA_offset,
                                      .column = byte - DW_CFA_offset,
                                      .operand = cursor_uleb(c) * (uint64_t)cie->data_alignment};
    } else if (byte >= DW_CFA_restore) {
        *out = (whet_cfi_instruction){.opcode = DW_CFA_restore, .column = byte - DW_CFA_restore};
    } else {
        *out = (whet_cfi_instruction){.opcode = (uint8_t)byte};
        cfi_read_operands(c, section, cie, out);
    }
    return !c->failed;
}
