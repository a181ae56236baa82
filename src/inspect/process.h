/* SPDX-License-Identifier: MIT
 * A process that stands still: a live one that has been stopped, or a core file. */
#pragma once

#include "arch/arch.h"
#include "base/arena.h"
#include "base/memory.h"
#include "elf/build_id.h"
#include "elf/search/locate.h"

struct process_thread {
    uint32_t tid;
    const char *name;
    int signal;         /* The signal that ended the process, if this thread took it; or 0. */
    const char *absent; /* Why the thread has no registers, or NULL. */
    struct registers registers;
};

struct process_mapping {
    uint64_t start, end, offset;
    const char *path; /* Empty for generated code. */
    uint64_t header;  /* Where the file's first page is mapped; 0 if that is not known. */
    bool is_code;
    bool is_lacking; /* The file at `path` is missing, or is not the one that was mapped. */
    bool is_given;   /* The user named the file, so it is not under the search's `symfs`. */
};

struct process_memory {
    uint64_t address;
    whet_bytes bytes;
};

struct process_stop {
    int tid, signal; /* The signal that the thread was about to take, or 0. */
};

/* A process's threads, mappings and memory. It starts zeroed. */
struct process {
    uint32_t pid;
    const struct arch *arch;
    bool is_alive;
    VEC(struct process_thread) threads;
    VEC(struct process_mapping) mappings; /* Sorted by process_order_mappings(). */
    struct arena arena;

    /* Returns how many of the bytes could be read. */
    size_t (*read)(const struct process *process, uint64_t address, void *out, size_t size);
    struct elf *core;
    VEC(struct process_memory) memory; /* Of the core, sorted. */
    VEC(struct process_stop) stops;
};

/* `binary` is the program's path, or NULL to use the path that the core gives. */
bool process_open_core(struct process *process, const char *path, const char *binary,
                       const struct elf_search *search, const whet_warnings *warnings,
                       whet_error *err);

/* Stops every thread, until process_resume(). */
bool process_attach(struct process *process, uint32_t pid, whet_error *err);
void process_resume(struct process *process);

/* Also resumes a live process. */
void process_free(struct process *process);

/* Sorts the mappings, and finds their headers. */
bool process_order_mappings(struct process *process, whet_error *err);

/* The build id in the first page of a mapped file, which the kernel also puts in cores. Sets
 * `*layout` as in a fingerprint, unless the page is missing. */
struct build_id process_identify(const struct process *process, const struct process_mapping *map,
                                 uint64_t *layout);
