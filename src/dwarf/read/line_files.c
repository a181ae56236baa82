/* SPDX-License-Identifier: MIT
 * Reads a line program's directories and files, and joins them into paths. */
#include "dwarf/read/line_files.h"

enum {
    MAX_PATH_SIZE = 1 << 16, /* Bounds memory: every file may name the same long directory. */
};

/* Before version 5, item 0 is not stored, and its name is `implied`. */
static bool read_list(dwarf_file_list *list, struct dwarf_file_table *it,
                      struct dwarf_value implied, whet_error *err)
{
    if (it->encoding.version < 5 && !vec_push(list, err, (struct dwarf_file){.name = implied}))
        return false;
    for (struct dwarf_file_record file; dwarf_file_table_next(it, &file);)
        if (!vec_push(list, err,
                      (struct dwarf_file){.name = file.name, .directory = file.directory}))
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

static bool is_absolute(whet_bytes path)
{
    return bytes_starts_with(path, "/");
}

/* `parts` are the compilation directory, the file's directory and the file's name. They are filled
 * from the last to the first, stopping at an absolute path. */
static bool find_parts(const struct dwarf_files *table, const struct dwarf_file *file,
                       whet_bytes parts[3], whet_error *err)
{
    const struct dwarf_file *directories = table->directories.data;
    if (!dwarf_unit_string(table->unit, file->name, &parts[2], err))
        return false;
    if (parts[2].size == 0 || is_absolute(parts[2]))
        return true;
    if (file->directory >= table->directories.count)
        return bad_table(table, "file names a directory that the table lacks", err);
    if (!dwarf_unit_string(table->unit, directories[file->directory].name, &parts[1], err))
        return false;
    if (file->directory == 0 || is_absolute(parts[1]))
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
