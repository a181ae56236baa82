/* SPDX-License-Identifier: MIT
 * The file that a recording goes to. Unlike other outputs it gets its name as soon as recording has
 * begun, and the file that had the name becomes NAME.old. */
#pragma once

#include "base/destination.h"
#include "base/error.h"

struct record_file {
    const char *path; /* Borrowed. NULL unless the file is open. */
    int fd;
    int reservation; /* Holds the locks that keep other recorders from NAME and NAME.old. */
    struct destination destination;
    char old_name[NAME_MAX + sizeof ".old"];
};

/* Creates the file under a temporary name, and touches no existing file. Fails if another recorder
 * is using NAME or NAME.old. */
bool record_file_open(struct record_file *file, const char *path, whet_error *err);

/* As record_file_open(), for the file that is to have NAME after `current`. */
bool record_file_open_next(struct record_file *file, const struct record_file *current,
                           whet_error *err);

/* Renames any file NAME to NAME.old, and the new file to NAME. */
bool record_file_begin(struct record_file *file, whet_error *err);

/* Fails if another program has removed or replaced the file, and warns if one has moved it. */
bool record_file_check(const struct record_file *file, const whet_warnings *warnings,
                       whet_error *err);

/* `file` may be zeroed or closed, or have failed to open. */
void record_file_close(struct record_file *file);
