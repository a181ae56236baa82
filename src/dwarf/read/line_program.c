/* SPDX-License-Identifier: MIT
 * Reads the headers and file tables of line programs of versions 2 to 5. */
#include "dwarf/read/line_program.h"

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
    struct cursor c = dwarf_contribution_open(sections->data[DWARF_LINE], offset, sections->swap,
                                              &encoding->offset_size);
    program->end_offset = c.failed ? UINT64_MAX : dwarf_offset(sections, DWARF_LINE, c.end);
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

/* From version 5, each of the two tables starts with the format of its items and their count. */
static void start_table(struct dwarf_file_table *it)
{
    it->left = UINT64_MAX;
    if (it->encoding.version < 5)
        return;
    struct cursor *c = &it->cursor;
    unsigned field_count = cursor_u8(c);
    it->fields.data = c->pos;
    for (unsigned i = 0; i < 2 * field_count; i++)
        cursor_uleb(c);
    it->fields.size = (size_t)(c->pos - it->fields.data);
    it->left = cursor_uleb(c);
    if (it->left > cursor_left(c))
        cursor_fail(c);
}

struct dwarf_file_table dwarf_file_table_open(const struct dwarf_line_program *program)
{
    struct dwarf_file_table it = {
        .cursor = program->tables, .sections = program->sections, .encoding = program->encoding};
    start_table(&it);
    return it;
}

void dwarf_file_table_start_files(struct dwarf_file_table *it)
{
    for (struct dwarf_file_record directory; dwarf_file_table_next(it, &directory);)
        ;
    it->in_files = true;
    start_table(it);
}

static void read_fields(struct dwarf_file_table *it, struct dwarf_file_record *record)
{
    for (struct cursor fields = cursor_open(it->fields, false); cursor_left(&fields);) {
        uint64_t content = cursor_uleb(&fields);
        struct dwarf_attribute field;
        if (!dwarf_form_compile(cursor_uleb(&fields), it->encoding, &field)) {
            cursor_fail(&it->cursor);
            return;
        }
        struct dwarf_value value = dwarf_form_read(&it->cursor, &field, it->encoding);
        if (content == DW_LNCT_path)
            record->name = value;
        else if (content == DW_LNCT_directory_index)
            record->directory = value.number;
        else if (content == DW_LNCT_timestamp && value.kind == WHET_DWARF_CONSTANT)
            record->time = value.number;
        else if (content == DW_LNCT_size)
            record->size = value.number;
        else if (content == DW_LNCT_MD5 && field.form == DW_FORM_data16)
            record->md5 = value.data;
    }
}

bool dwarf_file_table_next(struct dwarf_file_table *it, struct dwarf_file_record *record)
{
    struct cursor *c = &it->cursor;
    if (it->left == 0 || c->failed)
        return false;
    *record = (struct dwarf_file_record){0};
    if (it->encoding.version >= 5) {
        it->left--;
        read_fields(it, record);
        return !c->failed;
    }
    whet_bytes text = cursor_string(c);
    if (text.size == 0) {
        it->left = 0;
        return false;
    }
    record->name = (struct dwarf_value){
        .number = text.size, .data = text.data, .kind = WHET_DWARF_INLINE_STRING};
    if (it->in_files) {
        record->directory = cursor_uleb(c);
        record->time = cursor_uleb(c);
        record->size = cursor_uleb(c);
    }
    return !c->failed;
}

bool dwarf_file_table_check(const struct dwarf_file_table *it, whet_error *err)
{
    uint64_t offset = dwarf_offset(it->sections, DWARF_LINE, it->cursor.pos);
    return !it->cursor.failed ||
           dwarf_malformed(err, it->sections, DWARF_LINE, offset, "bad table of files");
}
