/* SPDX-License-Identifier: MIT
 * The public iterators over a line program's files, opcodes and rows. */
#include "whet/dwarf/inline/lines.h"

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

static ALWAYS_INLINE struct cursor resume(const struct whet_inline_opcodes *self)
{
    const struct cursor *all = &inner(self->program)->opcodes;
    return (struct cursor){.pos = self->pos,
                           .end = self->failed ? self->pos : all->end,
                           .swap = all->swap,
                           .failed = self->failed};
}

static ALWAYS_INLINE void suspend(struct whet_inline_opcodes *self, const struct cursor *c)
{
    self->pos = c->pos;
    self->failed = c->failed;
    if (unlikely(c->failed))
        self->limit = c->pos;
}

static struct whet_inline_opcodes open_opcodes(const whet_dwarf_line_program *program)
{
    const struct cursor *all = &inner(program)->opcodes;
    return (struct whet_inline_opcodes){.pos = all->pos,
                                        .limit = fast_path_limit(all, WHET_OPCODE_ROOM - 1),
                                        .program = program,
                                        .opcode_base = inner(program)->opcode_base,
                                        .failed = all->failed};
}

static bool check_opcodes(const struct whet_inline_opcodes *self, whet_error *err)
{
    return dwarf_rows_check(
        &(struct dwarf_rows){.program = inner(self->program), .cursor = resume(self)}, err);
}

void whet_dwarf_line_opcodes_open(whet_dwarf_line_opcodes *it,
                                  const whet_dwarf_line_program *program)
{
    *PRIVATE(struct whet_inline_opcodes, it) = open_opcodes(program);
}

bool whet_general_line_opcodes_next(struct whet_inline_opcodes *self,
                                    whet_dwarf_line_opcode *opcode)
{
    struct cursor c = resume(self);
    if (c.pos == c.end)
        return false;
    uint8_t byte = *c.pos++;
    if (byte >= self->opcode_base)
        *opcode = (whet_dwarf_line_opcode){.opcode = byte};
    else
        *opcode = dwarf_line_decode(&c, inner(self->program), byte);
    suspend(self, &c);
    return !c.failed;
}

bool whet_dwarf_line_opcodes_check(const whet_dwarf_line_opcodes *it, whet_error *err)
{
    return check_opcodes(PRIVATE(const struct whet_inline_opcodes, it), err);
}

void whet_dwarf_rows_open(whet_dwarf_rows *it, const whet_dwarf_line_program *program)
{
    const struct dwarf_line_program *own = inner(program);
    struct whet_inline_rows *self = PRIVATE(struct whet_inline_rows, it);
    self->opcodes = open_opcodes(program);
    if (own->operations_per_instruction > 1)
        self->opcodes.limit = self->opcodes.pos;
    self->range_reciprocal = own->range_reciprocal;
    self->line_range = own->line_range;
    self->line_base = (uint32_t)own->line_base;
    self->instruction_length = own->instruction_length;
    self->default_is_stmt = own->default_is_stmt;
    whet_inline_start_sequence(self);
}

bool whet_general_rows_next(struct whet_inline_rows *self, whet_dwarf_row *row)
{
    struct dwarf_rows rows = {.program = inner(self->opcodes.program),
                              .cursor = resume(&self->opcodes),
                              .row = whet_inline_start_row(self)};
    bool found = dwarf_rows_next(&rows);
    suspend(&self->opcodes, &rows.cursor);
    self->isa = rows.row.isa;
    self->op_index = rows.row.op_index;
    whet_inline_end_row(self, &rows.row);
    if (found)
        *row = rows.row;
    return found;
}

bool whet_dwarf_rows_check(const whet_dwarf_rows *it, whet_error *err)
{
    return check_opcodes(&PRIVATE(const struct whet_inline_rows, it)->opcodes, err);
}
