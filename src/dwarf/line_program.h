/* SPDX-License-Identifier: MIT
 * Line programs: their headers, and the rows that they produce (DWARF 5, section 6.2). */
#pragma once

#include "dwarf/constants.h"
#include "dwarf/sections.h"

struct dwarf_line_program {
    const struct dwarf_sections *sections;
    uint64_t offset;
    struct dwarf_encoding encoding; /* The address size is 0 before version 5. */
    uint8_t instruction_length, operations_per_instruction;
    uint8_t line_range, opcode_base;
    int8_t line_base;
    bool default_is_stmt;
    uint32_t range_reciprocal; /* For a byte b, b / line_range is b * this >> 16. */
    whet_bytes operand_counts; /* Of the standard opcodes, from 1. */
    struct cursor tables;      /* Directories and files. */
    struct cursor opcodes;
};

/* Takes constant time: the tables are passed over. */
bool dwarf_line_program_open(struct dwarf_line_program *program,
                             const struct dwarf_sections *sections, uint64_t offset,
                             whet_error *err);

struct dwarf_row {
    uint64_t address;
    uint32_t file, line, column, discriminator;
    bool is_stmt, end_sequence;
};

/* Inline, so that an iterator on the stack lives in registers. */
struct dwarf_rows {
    const struct dwarf_line_program *program;
    struct cursor cursor;
    struct dwarf_row row;
    uint64_t operation; /* Within a very long instruction word. */
    /* What DW_LNE_set_address gave last. A linker's mark for discarded code shows only here, since
     * the program may advance before its first row. */
    uint64_t base;
};

static ALWAYS_INLINE struct dwarf_rows dwarf_rows_open(const struct dwarf_line_program *program)
{
    return (struct dwarf_rows){
        .program = program,
        .cursor = program->opcodes,
        .row = {.file = 1, .line = 1, .is_stmt = program->default_is_stmt},
    };
}

static ALWAYS_INLINE void dwarf_rows_advance(struct dwarf_rows *it, uint64_t operations)
{
    unsigned per_instruction = it->program->operations_per_instruction;
    if (unlikely(per_instruction > 1)) {
        operations += it->operation;
        it->operation = operations % per_instruction;
        operations /= per_instruction;
    }
    it->row.address += operations * it->program->instruction_length;
}

/* Each of these two tells whether the opcode produced a row. */
static ALWAYS_INLINE bool dwarf_rows_run_extended(struct dwarf_rows *it)
{
    struct cursor *c = &it->cursor;
    struct cursor operands = cursor_open(cursor_take(c, cursor_uleb(c)), c->swap);
    uint8_t opcode = cursor_u8(&operands);
    if (opcode == DW_LNE_set_discriminator) {
        it->row.discriminator = (uint32_t)cursor_uleb(&operands);
    } else if (opcode == DW_LNE_set_address) {
        it->row.address = it->base = cursor_uint(&operands, (unsigned)cursor_left(&operands));
        it->operation = 0;
    }
    if (unlikely(operands.failed))
        cursor_fail(c);
    it->row.end_sequence = opcode == DW_LNE_end_sequence;
    return it->row.end_sequence;
}

static ALWAYS_INLINE bool dwarf_rows_run_standard(struct dwarf_rows *it, unsigned opcode)
{
    const struct dwarf_line_program *program = it->program;
    struct cursor *c = &it->cursor;
    switch (opcode) {
    case DW_LNS_extended:
        return dwarf_rows_run_extended(it);
    case DW_LNS_copy:
        return true;
    case DW_LNS_advance_pc:
        dwarf_rows_advance(it, cursor_uleb(c));
        break;
    case DW_LNS_advance_line:
        it->row.line += (uint32_t)cursor_sleb(c);
        break;
    case DW_LNS_set_file:
        it->row.file = (uint32_t)cursor_uleb(c);
        break;
    case DW_LNS_negate_stmt:
        it->row.is_stmt = !it->row.is_stmt;
        break;
    case DW_LNS_const_add_pc:
        dwarf_rows_advance(it, (255u - program->opcode_base) * program->range_reciprocal >> 16);
        break;
    case DW_LNS_fixed_advance_pc:
        it->row.address += cursor_u16(c);
        it->operation = 0;
        break;
    case DW_LNS_set_basic_block:
    case DW_LNS_set_prologue_end:
    case DW_LNS_set_epilogue_begin:
        break;
    default:
        for (unsigned i = 0; i < program->operand_counts.data[opcode - 1]; i++)
            cursor_uleb(c);
    }
    return false;
}

/* Leaves the next row in `it->row`. */
static ALWAYS_INLINE bool dwarf_rows_next(struct dwarf_rows *it)
{
    const struct dwarf_line_program *program = it->program;
    if (unlikely(it->row.end_sequence)) {
        struct cursor rest = it->cursor;
        *it = dwarf_rows_open(program);
        it->cursor = rest;
    }
    it->row.discriminator = 0;
    while (likely(it->cursor.pos < it->cursor.end)) {
        unsigned opcode = *it->cursor.pos++;
        if (opcode >= program->opcode_base) {
            unsigned special = opcode - program->opcode_base;
            unsigned operations = special * program->range_reciprocal >> 16;
            dwarf_rows_advance(it, operations);
            it->row.line +=
                special - operations * program->line_range + (uint32_t)program->line_base;
            return true;
        }
        if (opcode == DW_LNS_set_column) /* Too common to pay for the switch. */
            it->row.column = (uint32_t)cursor_uleb(&it->cursor);
        else if (dwarf_rows_run_standard(it, opcode))
            return true;
    }
    return false;
}

static ALWAYS_INLINE uint64_t dwarf_rows_offset(const struct dwarf_rows *it)
{
    return dwarf_offset(it->program->sections, DWARF_LINE, it->cursor.pos);
}

static ALWAYS_INLINE bool dwarf_rows_check(const struct dwarf_rows *it, whet_error *err)
{
    return !it->cursor.failed || dwarf_malformed(err, it->program->sections, DWARF_LINE,
                                                 dwarf_rows_offset(it), "bad line opcode");
}
