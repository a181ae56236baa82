/* SPDX-License-Identifier: MIT
 * Follows a sample stream's threads, processes and executable mappings. */
#pragma once

#include "base/strings.h"
#include "elf/evidence.h"
#include "stream/kernel_code.h"

/* What a mapping's code came from: one for each path, build id, and fingerprint or inode. */
struct perf_binary {
    const char *path;
    struct build_id build_id;
    bool generated; /* Anonymous or shared memory, not a file. */
    uint64_t device;
    struct elf_evidence evidence; /* It grows as mappings are added. */
};

struct perf_map {
    uint64_t start, end, offset;
    uint32_t binary;
};

/* A thread. The one whose tid is the pid also stands for the process, even after it has exited. */
struct perf_task {
    uint32_t pid, tid;
    uint32_t name; /* In `strings`; 0 if unknown. */
    bool running;
    uint32_t running_threads;
    VEC(struct perf_map) maps; /* Sorted and disjoint. */
};

enum {
    PERF_RECENT_EXITS = 64,
};

/* Zeroed, it knows of nothing. */
struct perf_tasks {
    VEC(struct perf_task) list;
    VEC(struct perf_binary) binaries;
    struct strings strings;

    /* The kernel's image, as its mapping describes it. */
    struct build_id kernel_id;
    uint32_t anchor_name; /* A symbol, in `strings`, */
    uint64_t anchor;      /* and its address. */
    uint64_t kernel_end;
    struct perf_kernel_code kernel_code; /* What is loaded beside it. */

    /* Private. */
    struct table task_index, binary_index;
    VEC(uint32_t) newest_at_path; /* By path: the last binary with an inode there, plus one. */
    uint32_t recent_exits[PERF_RECENT_EXITS];
    size_t exit_count;
};

/* Takes in a mapping, name, fork, exit or kernel symbol, and ignores other records. */
bool perf_tasks_apply(struct perf_tasks *tasks, const struct perf_record *record, whet_error *err);

/* Indexes into `list`. */
struct perf_thread {
    uint32_t thread, process;
};

/* Finds the record's thread and process, adding them if no record has told of them. */
bool perf_tasks_find(struct perf_tasks *tasks, const struct perf_record *record,
                     struct perf_thread *out, whet_error *err);

/* NULL if no code is mapped there. Valid until the next perf_tasks_apply(). */
const struct perf_map *perf_task_map(const struct perf_task *process, uint64_t address);

/* Whether a mapping of this path holds generated code. */
bool perf_path_is_generated(whet_bytes path);

void perf_tasks_free(struct perf_tasks *tasks);
