/* SPDX-License-Identifier: MIT
 * Line programs: their headers, their files, and the rows that they produce (DWARF 5, 6.2). */
#pragma once

#include "base/arena.h"
#include "dwarf/read/unit.h"

struct dwarf_line_program {
    const struct dwarf_sections *sections;
    uint64_t offset;
    uint64_t end_offset;            /* UINT64_MAX if the length is bad. */
    struct dwarf_encoding encoding; /* The address size is 0 before version 5. */
    uint8_t instruction_length, operations_per_instruction;
    uint8_t line_range, opcode_base;
    int8_t line_base;
    bool default_is_stmt;
    uint32_t range_reciprocal; /* Divides a byte b by line_range, as b * range_reciprocal >> 16. */
    whet_bytes operand_counts; /* Of the standard opcodes, from 1. */
    struct cursor tables;      /* Directories and files. */
    struct cursor opcodes;
};

/* Reads the header in constant time: the tables of directories and files are skipped. */
bool dwarf_line_program_open(struct dwarf_line_program *program,
                             const struct dwarf_sections *sections, uint64_t offset,
                             whet_error *err);

/* Iterates the directories of a program, and then its files (section 6.2.4). */
struct dwarf_file_table {
    struct cursor cursor;
    const struct dwarf_sections *sections;
    whet_bytes fields; /* From version 5, the content type and form of each field. */
    uint64_t left;     /* The items left. Before version 5, an empty name ends the table instead. */
    struct dwarf_encoding encoding;
    bool in_files;
};

struct dwarf_file_record {
    struct dwarf_value name;
    uint64_t directory, time, size;
    const uint8_t *md5;
};

struct dwarf_file_table dwarf_file_table_open(const struct dwarf_line_program *program);

/* Skips the remaining directories, and moves on to the files. */
void dwarf_file_table_start_files(struct dwarf_file_table *it);

bool dwarf_file_table_next(struct dwarf_file_table *it, struct dwarf_file_record *record);
bool dwarf_file_table_check(const struct dwarf_file_table *it, whet_error *err);

/* A file or directory. Its name is resolved, and its path built, when the path is first wanted. */
struct dwarf_file {
    struct dwarf_value name;
    uint64_t directory;
    const uint8_t *md5; /* NULL if the table has none. */
    whet_bytes path;    /* Its data is NULL until the path has been built. */
};

typedef VEC(struct dwarf_file) dwarf_file_list;

/* Zeroed, it is empty. Reading other tables into it reuses its memory. */
struct dwarf_files {
    const struct dwarf_unit *unit;
    uint64_t program_offset;
    /* Both are indexed as in version 5: directory 0 is where the compiler ran. */
    dwarf_file_list directories, files;
};

/* Borrows `unit`. After a failure, the table holds the files that came before the damage. */
bool dwarf_files_read(struct dwarf_files *table, const struct dwarf_line_program *program,
                      const struct dwarf_unit *unit, whet_error *err);

/* The path of file `index`, as rows and attributes number files. It is empty for file 0 before
 * version 5. Paths are allocated in `arena`, and are not normalized: "." and ".." stay. */
bool dwarf_files_path(struct dwarf_files *table, uint64_t index, struct arena *arena,
                      whet_bytes *path, whet_error *err);

void dwarf_files_free(struct dwarf_files *table);

/* Reads the operands of a standard opcode, or a whole extended opcode after DW_LNS_extended. When
 * `opcode` is a constant, the compiler reduces this function to a single read. */
static ALWAYS_INLINE whet_dwarf_line_opcode
dwarf_line_decode(struct cursor *c, const struct dwarf_line_program *program, unsigned opcode)
{
    const unsigned no_operand = 1 << DW_LNS_copy | 1 << DW_LNS_negate_stmt |
                                1 << DW_LNS_set_basic_block | 1 << DW_LNS_const_add_pc |
                                1 << DW_LNS_set_prologue_end | 1 << DW_LNS_set_epilogue_begin;
    const unsigned uleb_operand = 1 << DW_LNS_advance_pc | 1 << DW_LNS_set_file |
                                  1 << DW_LNS_set_column | 1 << DW_LNS_set_isa;
    whet_dwarf_line_opcode out = {.opcode = (uint8_t)opcode};
    if (unlikely(opcode > DW_LNS_set_isa)) {
        out.bytes.data = c->pos;
        for (unsigned i = 0; i < program->operand_counts.data[opcode - 1]; i++)
            cursor_uleb(c);
        out.bytes.size = (size_t)(c->pos - out.bytes.data);
    } else if (uleb_operand >> opcode & 1) {
        out.operand = cursor_uleb(c);
    } else if (opcode == DW_LNS_advance_line) {
        out.operand = (uint64_t)cursor_sleb(c);
    } else if (no_operand >> opcode & 1) {
        return out;
    } else if (opcode == DW_LNS_fixed_advance_pc) {
        out.operand = cursor_u16(c);
    } else {
        struct cursor operands = cursor_open(cursor_take(c, cursor_uleb(c)), c->swap);
        out.extended = cursor_u8(&operands);
        out.bytes = (whet_bytes){operands.pos, cursor_left(&operands)};
        if (out.extended == DW_LNE_set_discriminator)
            out.operand = cursor_uleb(&operands);
        else if (out.extended == DW_LNE_set_address)
            out.operand = cursor_uint(&operands, (unsigned)MIN(out.bytes.size, 9));
        if (unlikely(operands.failed))
            cursor_fail(c);
    }
    return out;
}

/* Iterates a program's rows. Its functions are inline, so that it lives in registers. */
struct dwarf_rows {
    const struct dwarf_line_program *program;
    struct cursor cursor;
    whet_dwarf_row row;
    /* The operand of the last DW_LNE_set_address. A linker's mark for discarded code shows only
     * here, since the program may advance the address before its first row. */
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
        operations += it->row.op_index;
        it->row.op_index = (uint8_t)(operations % per_instruction);
        operations /= per_instruction;
    }
    it->row.address += operations * it->program->instruction_length;
}

static ALWAYS_INLINE uint64_t dwarf_rows_operand(struct dwarf_rows *it, unsigned opcode)
{
    return dwarf_line_decode(&it->cursor, it->program, opcode).operand;
}

/* This function and the next return whether the opcode produced a row. */
static ALWAYS_INLINE bool dwarf_rows_run_extended(struct dwarf_rows *it)
{
    whet_dwarf_line_opcode op = dwarf_line_decode(&it->cursor, it->program, DW_LNS_extended);
    if (op.extended == DW_LNE_set_discriminator) {
        it->row.discriminator = (uint32_t)op.operand;
    } else if (op.extended == DW_LNE_set_address) {
        it->row.address = it->base = op.operand;
        it->row.op_index = 0;
    }
    it->row.end_sequence = op.extended == DW_LNE_end_sequence;
    return it->row.end_sequence;
}

static ALWAYS_INLINE bool dwarf_rows_run_standard(struct dwarf_rows *it, unsigned opcode)
{
    const struct dwarf_line_program *program = it->program;
    switch (opcode) {
    case DW_LNS_extended:
        return dwarf_rows_run_extended(it);
    case DW_LNS_copy:
        return true;
    case DW_LNS_advance_pc:
        dwarf_rows_advance(it, dwarf_rows_operand(it, DW_LNS_advance_pc));
        break;
    case DW_LNS_set_file:
        it->row.file = (uint32_t)dwarf_rows_operand(it, DW_LNS_set_file);
        break;
    case DW_LNS_negate_stmt:
        it->row.is_stmt = !it->row.is_stmt;
        break;
    case DW_LNS_const_add_pc:
        dwarf_rows_advance(it, (255u - program->opcode_base) * program->range_reciprocal >> 16);
        break;
    case DW_LNS_fixed_advance_pc:
        it->row.address += dwarf_rows_operand(it, DW_LNS_fixed_advance_pc);
        it->row.op_index = 0;
        break;
    case DW_LNS_set_basic_block:
        it->row.basic_block = true;
        break;
    case DW_LNS_set_prologue_end:
        it->row.prologue_end = true;
        break;
    case DW_LNS_set_epilogue_begin:
        it->row.epilogue_begin = true;
        break;
    case DW_LNS_set_isa:
        it->row.isa = (uint32_t)dwarf_rows_operand(it, DW_LNS_set_isa);
        break;
    default:
        dwarf_rows_operand(it, opcode);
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
    it->row.basic_block = it->row.prologue_end = it->row.epilogue_begin = false;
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
        /* These two opcodes are so common that testing for them beats the switch. */
        if (opcode == DW_LNS_set_column)
            it->row.column = (uint32_t)dwarf_rows_operand(it, DW_LNS_set_column);
        else if (opcode == DW_LNS_advance_line)
            it->row.line += (uint32_t)dwarf_rows_operand(it, DW_LNS_advance_line);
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
