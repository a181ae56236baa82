/* SPDX-License-Identifier: MIT
 * Reads the headers of line programs of versions 2 to 5. */
#include "dwarf/line_program.h"

static void read_parameters(struct dwarf_line_program *program, struct cursor *c)
{
    program->instruction_length = cursor_u8(c);
    program->operations_per_instruction = program->encoding.version >= 4 ? cursor_u8(c) : 1;
    program->default_is_stmt = cursor_u8(c) != 0;
    program->line_base = (int8_t)cursor_u8(c);
    program->line_range = cursor_u8(c);
    program->opcode_base = cursor_u8(c);
    program->operand_counts = cursor_take(c, (uint64_t)program->opcode_base - 1);
}

bool dwarf_line_program_open(struct dwarf_line_program *program,
                             const struct dwarf_sections *sections, uint64_t offset,
                             whet_error *err)
{
    *program = (struct dwarf_line_program){.sections = sections, .offset = offset};
    struct dwarf_encoding *encoding = &program->encoding;
    struct cursor rest = dwarf_cursor(sections, DWARF_LINE, offset);
    struct cursor c = dwarf_take_contribution(&rest, &encoding->offset_size);
    if (c.failed)
        return dwarf_malformed(err, sections, DWARF_LINE, offset, "program runs past the section");
    encoding->version = cursor_u16(&c);
    if (encoding->version < 2 || encoding->version > 5)
        return dwarf_malformed(err, sections, DWARF_LINE, offset,
                               "program's version is not 2 to 5");
    if (encoding->version == 5) {
        encoding->address_size = cursor_u8(&c);
        if (cursor_u8(&c) != 0 || !dwarf_is_address_size(encoding->address_size))
            cursor_fail(&c);
    }
    program->tables = cursor_open(cursor_take(&c, cursor_uint(&c, encoding->offset_size)), c.swap);
    program->opcodes = c;
    read_parameters(program, &program->tables);
    if (program->tables.failed || program->line_range == 0)
        return dwarf_malformed(err, sections, DWARF_LINE, offset, "bad line program header");
    program->range_reciprocal = (1u << 16) / program->line_range + 1;
    return true;
}
