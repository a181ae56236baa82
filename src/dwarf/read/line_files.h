/* SPDX-License-Identifier: MIT
 * The directories and files of a line program (DWARF 5, section 6.2.4). A file's name is resolved,
 * and its path is built, only when the path is first asked for. */
#pragma once

#include "base/arena.h"
#include "dwarf/read/line_program.h"
#include "dwarf/read/unit.h"

struct dwarf_file {
    struct dwarf_value name;
    uint64_t directory;
    whet_bytes path; /* Its data is NULL until the path has been built. */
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
