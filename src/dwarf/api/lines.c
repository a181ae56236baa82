/* SPDX-License-Identifier: MIT
 * The public iterators over a line program's files, opcodes and rows. */
#include "dwarf/api/handle.h"
#include "dwarf/read/line_program.h"

static ALWAYS_INLINE const struct dwarf_line_program *inner(const whet_dwarf_line_program *program)
{
    return PRIVATE(const struct dwarf_line_program, program);
}

bool whet_dwarf_line_program_open(whet_dwarf_line_program *program, const whet_dwarf *dwarf,
                                  uint64_t offset, whet_error *err)
{
    struct dwarf_line_program *own = PRIVATE(struct dwarf_line_program, program);
    bool opened = dwarf_line_program_open(own, &dwarf->sections, offset, err);
    program->end_offset = own->end_offset;
    program->encoding = dwarf_public_encoding(own->encoding, own->sections);
    program->instruction_length = own->instruction_length;
    program->operations_per_instruction = own->operations_per_instruction;
    program->line_range = own->line_range;
    program->opcode_base = own->opcode_base;
    program->line_base = own->line_base;
    program->default_is_stmt = own->default_is_stmt;
    program->operand_counts = own->operand_counts;
    return opened;
}

struct files {
    struct dwarf_file_table table;
    const whet_dwarf_unit *unit;
    uint64_t index;
};

void whet_dwarf_files_open_directories(whet_dwarf_files *it, const whet_dwarf_line_program *program,
                                       const whet_dwarf_unit *unit)
{
    const struct dwarf_line_program *own = inner(program);
    *PRIVATE(struct files, it) = (struct files){
        .table = dwarf_file_table_open(own), .unit = unit, .index = own->encoding.version < 5};
}

void whet_dwarf_files_open(whet_dwarf_files *it, const whet_dwarf_line_program *program,
                           const whet_dwarf_unit *unit)
{
    whet_dwarf_files_open_directories(it, program, unit);
    dwarf_file_table_start_files(&PRIVATE(struct files, it)->table);
}

bool whet_dwarf_files_next(whet_dwarf_files *it, whet_dwarf_file *file)
{
    struct files *self = PRIVATE(struct files, it);
    struct dwarf_file_record record;
    if (!dwarf_file_table_next(&self->table, &record))
        return false;
    *file = (whet_dwarf_file){.index = self->index++,
                              .directory = record.directory,
                              .time = record.time,
                              .size = record.size,
                              .md5 = record.md5};
    struct dwarf_unit no_unit = {.sections = self->table.sections, .str_offsets_base = UINT64_MAX};
    whet_error err;
    if (!dwarf_unit_string(self->unit ? &self->unit->unit : &no_unit, record.name, &file->path,
                           &err))
        cursor_fail(&self->table.cursor);
    return !self->table.cursor.failed;
}

bool whet_dwarf_files_check(const whet_dwarf_files *it, whet_error *err)
{
    return dwarf_file_table_check(&PRIVATE(const struct files, it)->table, err);
}

struct opcodes {
    const struct dwarf_line_program *program;
    struct cursor cursor;
};

EXPORT_INLINE void whet_dwarf_line_opcodes_open(whet_dwarf_line_opcodes *it,
                                                const whet_dwarf_line_program *program)
{
    *PRIVATE(struct opcodes, it) =
        (struct opcodes){.program = inner(program), .cursor = inner(program)->opcodes};
}

EXPORT_INLINE bool whet_dwarf_line_opcodes_next(whet_dwarf_line_opcodes *it,
                                                whet_dwarf_line_opcode *opcode)
{
    struct opcodes *self = PRIVATE(struct opcodes, it);
    if (self->cursor.pos == self->cursor.end)
        return false;
    uint8_t byte = *self->cursor.pos++;
    if (byte >= self->program->opcode_base) {
        *opcode = (whet_dwarf_line_opcode){.opcode = byte};
        return true;
    }
    *opcode = dwarf_line_decode(&self->cursor, self->program, byte);
    return !self->cursor.failed;
}

EXPORT_INLINE bool whet_dwarf_line_opcodes_check(const whet_dwarf_line_opcodes *it, whet_error *err)
{
    const struct opcodes *self = PRIVATE(const struct opcodes, it);
    return dwarf_rows_check(&(struct dwarf_rows){.program = self->program, .cursor = self->cursor},
                            err);
}

EXPORT_INLINE void whet_dwarf_rows_open(whet_dwarf_rows *it, const whet_dwarf_line_program *program)
{
    *PRIVATE(struct dwarf_rows, it) = dwarf_rows_open(inner(program));
}

EXPORT_INLINE bool whet_dwarf_rows_next(whet_dwarf_rows *it, whet_dwarf_row *row)
{
    struct dwarf_rows *self = PRIVATE(struct dwarf_rows, it);
    if (!dwarf_rows_next(self))
        return false;
    *row = self->row;
    return true;
}

EXPORT_INLINE bool whet_dwarf_rows_check(const whet_dwarf_rows *it, whet_error *err)
{
    return dwarf_rows_check(PRIVATE(const struct dwarf_rows, it), err);
}
