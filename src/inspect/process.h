/* SPDX-License-Identifier: MIT
 * A process that stands still, whether it is alive or in a core file. */
#pragma once

#include "base/arena.h"
#include "base/memory.h"
#include "unwind/unwind.h"

struct process_thread {
    uint32_t tid;
    const char *name;
    int signal;         /* That ended the process, if this thread took it. */
    const char *absent; /* Why it has no registers, or NULL. */
    struct unwind_registers registers;
};

struct process_mapping {
    uint64_t start, end, offset;
    const char *path; /* Empty for generated code. */
    uint64_t header;  /* Where the file's first page is mapped; 0 if that is not known. */
    bool is_code;
    bool is_lacking; /* The file at its path is another, or there is none. */
    bool is_given;   /* The user named it, so it is not under the search's `symfs`. */
};

struct process_memory {
    uint64_t address;
    whet_bytes bytes;
};

struct process_stop {
    int tid, signal; /* The signal that it was about to take. */
};

/* Zeroed at first. */
struct process {
    uint32_t pid;
    bool is_aarch64, is_alive;
    VEC(struct process_thread) threads;
    VEC(struct process_mapping) mappings; /* Sorted, once it is open. */
    struct arena arena;

    /* Returns how many of the bytes could be read. */
    size_t (*read)(const struct process *process, uint64_t address, void *out, size_t size);
    struct elf *core;
    VEC(struct process_memory) memory; /* Of the core, sorted. */
    VEC(struct process_stop) stops;
};

/* `binary` is the program, or NULL if the core names it rightly. */
bool process_open_core(struct process *process, const char *path, const char *binary,
                       const struct elf_search *search, const whet_warnings *warnings,
                       whet_error *err);

/* Stops every thread, until process_resume(). */
bool process_attach(struct process *process, uint32_t pid, whet_error *err);
void process_resume(struct process *process);

/* Resumes it too. Suits CLEANUP(). */
void process_free(struct process *process);

/* From the words of NT_PRSTATUS, which ptrace gives too. False if they are not a 64-bit thread's.
 */
bool process_read_registers(bool is_aarch64, whet_bytes words, struct unwind_registers *out);

/* Sorts the mappings, and finds their headers. */
bool process_order_mappings(struct process *process, whet_error *err);

static inline bool process_read_word(const struct process *process, uint64_t address, uint64_t *out)
{
    return process->read(process, address, out, sizeof *out) == sizeof *out;
}
