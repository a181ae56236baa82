/* SPDX-License-Identifier: MIT
 * A perf map or a jitdump that a process may still be writing (Linux, tools/perf/Documentation/
 * jit-interface.txt and jitdump-specification.txt). Times are on CLOCK_MONOTONIC. */
#pragma once

#include "base/arena.h"
#include "base/bytes.h"
#include "base/table.h"

enum {
    JIT_MAX_ENTRIES = 1 << 24,
    JIT_MAX_RECORD = 64 << 20, /* Or line, in bytes. */
    JIT_TORN_BYTES = 16,
};

struct jit_line {
    uint64_t offset; /* From the start of the code. The line goes on until the next. */
    whet_bytes file;
    uint32_t line;
};

/* From some time on, these addresses hold that code, or nothing if it has no name. */
struct jit_entry {
    uint64_t start, end;
    uint64_t earliest, latest; /* They are equal if the file gives the time. */
    whet_bytes name, eh_frame;
    const struct jit_line *lines; /* Ascending. */
    size_t line_count;
    bool has_torn_files; /* The first JIT_TORN_BYTES of each line's file are garbage. */
    uint64_t index;      /* A jitdump's number for the code. */
};

/* Set the first two members, and zero the rest. */
struct jit_file {
    int fd; /* Or -1. The file takes it over. */
    bool is_dump;
    VEC(struct jit_entry) entries; /* In the file's order. */
    /* The first fault, or NULL. A perf map is read on after it, and a jitdump is not. */
    const char *fault;
    uint64_t fault_offset;

    /* Private. */
    uint64_t offset;    /* Of `unread`. */
    uint64_t checked;   /* What follows `unread` was written after this time. */
    byte_buffer unread; /* The start of a line or of a record. */
    struct arena arena;
    struct jit_entry next; /* What a jitdump's records have said of the next code. */
    bool has_times;
    struct table by_index;
    VEC(struct jit_unwindable) unwindable; /* Sorted and disjoint. */
};

/* Reads what has been added. With `is_last`, a perf map's last line needs no newline. */
bool jit_file_poll(struct jit_file *file, bool is_last, whet_error *err);

/* Takes the next bytes of the file, which were written between two times. */
bool jit_file_take(struct jit_file *file, whet_bytes bytes, uint64_t earliest, uint64_t latest,
                   whet_error *err);

/* The entry with an `eh_frame` that holds the address at that time, or NULL. */
const struct jit_entry *jit_file_find_unwindable(const struct jit_file *file, uint64_t address,
                                                 uint64_t time);

void jit_file_close(struct jit_file *file);

/* For the parsers. `rest` starts at the file's `offset`, and is left at what is not yet whole. */
bool jit_file_add(struct jit_file *file, struct jit_entry entry, whet_error *err);
void jit_file_note_fault(struct jit_file *file, whet_bytes rest, const char *fault);
bool jitdump_parse(struct jit_file *file, whet_bytes *rest, uint64_t earliest, uint64_t latest,
                   whet_error *err);
