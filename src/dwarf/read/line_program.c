/* SPDX-License-Identifier: MIT
 * Reads the headers and file tables of line programs of versions 2 to 5, and builds paths. */
#include "dwarf/read/line_program.h"

enum {
    MAX_PATH_SIZE = 1 << 16, /* Bounds memory: every file may name the same long directory. */
};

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

/* Before version 5, item 0 is not stored, and its name is `implied`. */
static bool read_list(dwarf_file_list *list, struct dwarf_file_table *it,
                      struct dwarf_value implied, whet_error *err)
{
    if (it->encoding.version < 5 && !vec_push(list, err, (struct dwarf_file){.name = implied}))
        return false;
    for (struct dwarf_file_record file; dwarf_file_table_next(it, &file);)
        if (!vec_push(list, err,
                      (struct dwarf_file){
                          .name = file.name, .directory = file.directory, .md5 = file.md5}))
            return false;
    return true;
}

bool dwarf_files_read(struct dwarf_files *table, const struct dwarf_line_program *program,
                      const struct dwarf_unit *unit, whet_error *err)
{
    table->unit = unit;
    table->program_offset = program->offset;
    table->directories.count = table->files.count = 0;
    struct dwarf_file_table it = dwarf_file_table_open(program);
    if (!read_list(&table->directories, &it, unit->comp_dir, err))
        return false;
    dwarf_file_table_start_files(&it);
    return read_list(&table->files, &it, (struct dwarf_value){0}, err) &&
           dwarf_file_table_check(&it, err);
}

static bool bad_table(const struct dwarf_files *table, const char *cause, whet_error *err)
{
    return dwarf_malformed(err, table->unit->sections, DWARF_LINE, table->program_offset, cause);
}

/* `parts` are the compilation directory, the file's directory and the file's name. They are filled
 * from the last to the first, stopping at an absolute path. */
static bool find_parts(const struct dwarf_files *table, const struct dwarf_file *file,
                       whet_bytes parts[3], whet_error *err)
{
    const struct dwarf_file *directories = table->directories.data;
    if (!dwarf_unit_string(table->unit, file->name, &parts[2], err))
        return false;
    if (parts[2].size == 0 || bytes_starts_with(parts[2], "/"))
        return true;
    if (file->directory >= table->directories.count)
        return bad_table(table, "file names a directory that the table lacks", err);
    if (!dwarf_unit_string(table->unit, directories[file->directory].name, &parts[1], err))
        return false;
    if (file->directory == 0 || bytes_starts_with(parts[1], "/"))
        return true;
    return dwarf_unit_string(table->unit, directories[0].name, &parts[0], err);
}

static bool build_path(const struct dwarf_files *table, struct dwarf_file *file,
                       struct arena *arena, whet_error *err)
{
    whet_bytes parts[3] = {0};
    if (!find_parts(table, file, parts, err))
        return false;
    size_t room = parts[0].size + parts[1].size + parts[2].size + 2, size = 0;
    if (room > MAX_PATH_SIZE)
        return bad_table(table, "file's path is longer than 64 KiB", err);
    uint8_t *path = arena_new(arena, uint8_t, room, err);
    if (!path)
        return false;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (parts[i].size == 0)
            continue;
        if (size > 0 && path[size - 1] != '/')
            path[size++] = '/';
        memcpy(path + size, parts[i].data, parts[i].size);
        size += parts[i].size;
    }
    file->path = (whet_bytes){path, size};
    return true;
}

bool dwarf_files_path(struct dwarf_files *table, uint64_t index, struct arena *arena,
                      whet_bytes *path, whet_error *err)
{
    if (index >= table->files.count)
        return bad_table(table, "a file is used that the table lacks", err);
    struct dwarf_file *file = &table->files.data[index];
    if (!file->path.data && !build_path(table, file, arena, err))
        return false;
    *path = file->path;
    return true;
}

void dwarf_files_free(struct dwarf_files *table)
{
    vec_free(&table->directories);
    vec_free(&table->files);
}
