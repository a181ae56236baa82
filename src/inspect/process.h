/* SPDX-License-Identifier: MIT
 * The threads, mappings and memory of a live process or of a core file. */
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
    bool lacks_registers; /* Those that callees preserve are unknown, and no stop will tell them. */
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
};

/* `binary` is the program's path, or NULL to use the path that the core gives. */
bool process_open_core(struct process *process, const char *path, const char *binary,
                       const struct elf_search *search, const whet_warnings *warnings,
                       whet_error *err);

/* Lists the threads and mappings. The threads have registers only during process_visit_live(). */
bool process_open_live(struct process *process, uint32_t pid, whet_error *err);

struct thread_visitor {
    /* Unwinds the thread, unless it is `absent`. The result replaces that of any earlier visit. */
    bool (*visit)(void *context, const struct process_thread *thread, bool *is_complete,
                  whet_error *err);
    void *context;
};

/* Visits each thread until it has stood still for a whole visit, and stops as few as it can. This
 * may fork, so the caller must have one thread. */
bool process_visit_live(struct process *process, const struct thread_visitor *visitor,
                        whet_error *err);

void process_free(struct process *process);

/* Sorts the mappings, and finds their headers. */
bool process_order_mappings(struct process *process, whet_error *err);

/* The build id in the first page of a mapped file, which the kernel also puts in cores. Sets
 * `*layout` as in a fingerprint, unless the page is missing. */
struct build_id process_identify(const struct process *process, const struct process_mapping *map,
                                 uint64_t *layout);
