/* SPDX-License-Identifier: MIT
 * Inline definitions for whet/dwarf/lines.h. Not API: see common.h. */
#ifndef WHET_DWARF_INLINE_LINES_H
#define WHET_DWARF_INLINE_LINES_H
#ifndef WHET_EXPORT_INLINE
#pragma GCC system_header
#endif

#include "whet/dwarf/inline/common.h"
#include "whet/dwarf/lines.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    WHET_LNS_extended,
    WHET_LNS_copy,
    WHET_LNS_advance_pc,
    WHET_LNS_advance_line,
    WHET_LNS_set_file,
    WHET_LNS_set_column,
    WHET_LNS_negate_stmt,
    WHET_LNS_set_basic_block,
    WHET_LNS_const_add_pc,
    WHET_LNS_fixed_advance_pc,
    WHET_LNS_set_prologue_end,
    WHET_LNS_set_epilogue_begin,
    WHET_LNE_end_sequence = 1,
    WHET_LNE_set_address = 2,
    WHET_LNE_set_discriminator = 4,
    WHET_OPCODE_ROOM = 11, /* The size of DW_LNE_set_address, the longest with a fast path. */
};

struct WHET_STATE whet_inline_opcodes {
    const uint8_t *pos;
    const uint8_t *limit; /* WHET_OPCODE_ROOM bytes can be read at any position below it. */
    const whet_dwarf_line_program *program;
    unsigned opcode_base;
    bool failed;
};

struct WHET_STATE whet_inline_rows {
    struct whet_inline_opcodes opcodes;
    /* The registers that last from one row to the next. */
    uint64_t address;
    uint32_t file, line, column, isa;
    uint8_t op_index;
    bool is_stmt;
    /* From the header. A byte b is divided by `line_range` as b * range_reciprocal >> 16. */
    uint32_t range_reciprocal, line_range, line_base;
    uint64_t instruction_length;
    bool default_is_stmt;
};

/* clang-format off */
#define WHET_OPCODE_MEMBERS(X) X(opcode) X(extended) X(operand) X(bytes.data) X(bytes.size)
#define WHET_ROW_MEMBERS(X)                                                                        \
    X(address) X(file) X(line) X(column) X(discriminator) X(isa) X(op_index) X(is_stmt)            \
    X(basic_block) X(end_sequence) X(prologue_end) X(epilogue_begin)
/* clang-format on */

WHET_API bool whet_general_line_opcodes_next(struct whet_inline_opcodes *self,
                                             whet_dwarf_line_opcode *opcode);
WHET_API bool whet_general_rows_next(struct whet_inline_rows *self, whet_dwarf_row *row);

/* Reads an extended opcode from its length on, if it is one of the three common ones. */
WHET_HELPER bool whet_inline_extended(const uint8_t **at, whet_dwarf_line_opcode *opcode)
{
    const uint8_t *p = *at;
    size_t length = p[0];
    if (p[1] == WHET_LNE_set_discriminator && length == 2 && p[2] < 0x80)
        opcode->operand = p[2];
    else if (p[1] == WHET_LNE_set_address && length == 9)
        opcode->operand = whet_inline_load(p + 2, 8);
    else if (p[1] == WHET_LNE_end_sequence && length == 1)
        opcode->operand = 0;
    else
        return false;
    opcode->extended = p[1];
    opcode->bytes = whet_inline_bytes(p + 2, length - 1);
    *at = p + 1 + length;
    return true;
}

WHET_HELPER bool whet_inline_opcode(struct whet_inline_opcodes *self, whet_dwarf_line_opcode *out)
{
    const unsigned no_operand = 1 << WHET_LNS_copy | 1 << WHET_LNS_negate_stmt |
                                1 << WHET_LNS_set_basic_block | 1 << WHET_LNS_const_add_pc |
                                1 << WHET_LNS_set_prologue_end | 1 << WHET_LNS_set_epilogue_begin;
    const unsigned uleb_operand =
        1 << WHET_LNS_advance_pc | 1 << WHET_LNS_set_file | 1 << WHET_LNS_set_column;
    const uint8_t *at = self->pos;
    unsigned code = *at++;
    whet_dwarf_line_opcode opcode = {(uint8_t)code, 0, 0, {NULL, 0}};
    if (code < self->opcode_base) {
        bool is_read;
        if (WHET_UNLIKELY(code > WHET_LNS_set_epilogue_begin))
            is_read = false;
        else if (uleb_operand >> code & 1)
            is_read = whet_inline_uleb(&at, at + 8, &opcode.operand);
        else if (code == WHET_LNS_advance_line)
            is_read = whet_inline_sleb(&at, at + 8, &opcode.operand);
        else if (no_operand >> code & 1)
            is_read = true;
        else
            is_read = code == WHET_LNS_extended && whet_inline_extended(&at, &opcode);
        if (WHET_UNLIKELY(!is_read))
            return false;
    }
    self->pos = at;
    *out = opcode;
    return true;
}

WHET_INLINE bool whet_dwarf_line_opcodes_next(whet_dwarf_line_opcodes *it,
                                              whet_dwarf_line_opcode *opcode)
{
    WHET_SELF(struct whet_inline_opcodes, it);
    if (WHET_FAST(self->pos < self->limit && whet_inline_opcode(self, opcode)))
        return true;
    WHET_RETURN_ITEM(WHET_OPCODE_MEMBERS, opcode, whet_general_line_opcodes_next(self, item));
}

/* Runs a standard opcode that makes no row. The tests are of kinds that compilers do not turn into
 * a table of jumps, which is predicted worse. */
WHET_HELPER bool whet_inline_run_standard(const struct whet_inline_rows *self, unsigned code,
                                          const uint8_t **at, whet_dwarf_row *row)
{
    uint64_t operand;
    if (code == WHET_LNS_advance_line) {
        if (!whet_inline_sleb(at, *at + 8, &operand))
            return false;
        row->line += (uint32_t)operand;
    } else if (code <= WHET_LNS_set_column) {
        if (!whet_inline_uleb(at, *at + 8, &operand))
            return false;
        if (code == WHET_LNS_set_column)
            row->column = (uint32_t)operand;
        else if (code == WHET_LNS_set_file)
            row->file = (uint32_t)operand;
        else
            row->address += operand * self->instruction_length;
    } else if (WHET_LIKELY(code == WHET_LNS_negate_stmt)) {
        row->is_stmt = !row->is_stmt;
    } else if (code == WHET_LNS_const_add_pc) {
        operand = (255 - self->opcodes.opcode_base) * self->range_reciprocal >> 16;
        row->address += operand * self->instruction_length;
    } else if (code == WHET_LNS_set_prologue_end) {
        row->prologue_end = true;
    } else if (WHET_LIKELY(code == WHET_LNS_set_epilogue_begin)) {
        row->epilogue_begin = true;
    } else {
        return false;
    }
    return true;
}

/* Runs the opcodes of one row on `*row`, and returns their end. After NULL, the general function
 * runs them again from the start. */
WHET_HELPER const uint8_t *whet_inline_run_row(const struct whet_inline_rows *self,
                                               whet_dwarf_row *row)
{
    const uint8_t *at = self->opcodes.pos;
    while (WHET_LIKELY(at < self->opcodes.limit)) {
        unsigned code = *at++;
        if (code >= self->opcodes.opcode_base) {
            unsigned special = code - self->opcodes.opcode_base;
            unsigned operations = special * self->range_reciprocal >> 16;
            row->address += operations * self->instruction_length;
            row->line += special - operations * self->line_range + self->line_base;
            return at;
        }
        if (code > WHET_LNS_copy) {
            if (!whet_inline_run_standard(self, code, &at, row))
                break;
            continue;
        }
        if (code == WHET_LNS_copy)
            return at;
        whet_dwarf_line_opcode opcode;
        if (!whet_inline_extended(&at, &opcode))
            break;
        if (opcode.extended == WHET_LNE_set_discriminator) {
            row->discriminator = (uint32_t)opcode.operand;
        } else if (opcode.extended == WHET_LNE_set_address) {
            row->address = opcode.operand;
        } else {
            row->end_sequence = true;
            return at;
        }
    }
    return NULL;
}

WHET_HELPER void whet_inline_start_sequence(struct whet_inline_rows *self)
{
    self->address = 0;
    self->file = self->line = 1;
    self->column = self->isa = 0;
    self->op_index = 0;
    self->is_stmt = self->default_is_stmt;
}

/* The row as it is before any of its opcodes have run. */
WHET_HELPER whet_dwarf_row whet_inline_start_row(const struct whet_inline_rows *self)
{
    whet_dwarf_row row = {self->address,  self->file,    self->line, self->column, 0,     self->isa,
                          self->op_index, self->is_stmt, false,      false,        false, false};
    return row;
}

WHET_HELPER void whet_inline_end_row(struct whet_inline_rows *self, const whet_dwarf_row *row)
{
    if (WHET_UNLIKELY(row->end_sequence)) {
        whet_inline_start_sequence(self);
        return;
    }
    self->address = row->address;
    self->file = row->file;
    self->line = row->line;
    self->column = row->column;
    self->is_stmt = row->is_stmt;
}

WHET_INLINE bool whet_dwarf_rows_next(whet_dwarf_rows *it, whet_dwarf_row *row)
{
    WHET_SELF(struct whet_inline_rows, it);
    whet_dwarf_row next = whet_inline_start_row(self);
    const uint8_t *end = WHET_FAST_PATHS ? whet_inline_run_row(self, &next) : NULL;
    if (WHET_UNLIKELY(!end)) {
        WHET_RETURN_ITEM(WHET_ROW_MEMBERS, row, whet_general_rows_next(self, item));
    }
    self->opcodes.pos = end;
    whet_inline_end_row(self, &next);
    *row = next;
    return true;
}

#ifdef __cplusplus
}
#endif

#endif
