/* SPDX-License-Identifier: MIT
 * Files that are named by other input, and whole reads and writes on descriptors. */
#pragma once

#include "base/memory.h"

/* Closes the variable's descriptor, unless it is negative, when it goes out of scope. */
#define AUTO_CLOSE CLEANUP(file_close)

void file_close(int *fd);

/* Opens a regular file for reading, or returns -1. It never opens a FIFO or a device, so a path
 * from a recording cannot block us. A file that is not there is WHET_NOT_FOUND. */
int file_open(const char *path, whet_error *err);

/* Maps a whole regular file. If the file then shrinks, reading the lost part raises SIGBUS. */
bool file_map(const char *path, whet_bytes *out, whet_error *err);
void file_unmap(whet_bytes mapping);

/* Maps `size` bytes from `offset`, which is a multiple of the page size. `name` is for messages. */
bool file_map_part(int fd, const char *name, uint64_t offset, uint64_t size, whet_bytes *out,
                   whet_error *err);

/* Replaces the contents of `out` with a file whose size may be unknown, as in /proc, and puts a NUL
 * after the last byte. */
bool file_read(const char *path, byte_buffer *out, whet_error *err);

/* As file_map() and file_read(), for a file that the caller can do without. A file that is missing
 * or unreadable, as in /proc once its process has ended, counts as empty. */
bool file_map_if_present(const char *path, whet_bytes *out, whet_error *err);
bool file_read_if_present(const char *path, byte_buffer *out, whet_error *err);

/* Reads until `size` bytes or the end of the file; `*got` tells which. `name` is for messages. */
bool file_read_at(int fd, const char *name, void *out, size_t size, uint64_t offset, size_t *got,
                  whet_error *err);

bool file_write_at(int fd, const char *name, whet_bytes data, uint64_t offset, whet_error *err);

/* Opens a new file without a name, for a copy of the input `name`, or returns -1. The file is in
 * TMPDIR. If that is not set, it is in /tmp, or in memory where /tmp cannot be written. */
int file_open_temporary(const char *name, whet_error *err);

/* As file_write_at(), with a message that says what the file is for. */
bool file_write_temporary(int fd, const char *name, whet_bytes data, uint64_t offset,
                          whet_error *err);
