/* SPDX-License-Identifier: MIT
 * A file in memory for a command's output. Unlike a pipe, it wakes nobody while the command is
 * being timed. */
#pragma once

#include "base/arena.h"
#include "base/memory.h"

enum {
    TRANSCRIPT_COMPLAINT_SIZE = 2048,
    TRANSCRIPT_SEARCH_SIZE = 64 << 20, /* How much of the output is searched for a number. */
};

/* Returns a descriptor, or -1. */
int transcript_open(whet_error *err);

/* Frees all but the last `size` bytes, so that endless output does not fill the memory. */
void transcript_trim(int fd, size_t size);

/* Reads at most the last `size` bytes of any regular file, and puts a NUL after them. If that cuts
 * a line and another follows, the cut line is dropped. */
bool transcript_read(int fd, size_t size, byte_buffer *out, whet_error *err);

/* The last lines, or NULL. */
const char *transcript_complaint(int fd, struct arena *arena);
