/* SPDX-License-Identifier: MIT
 * All that differs by runtime, behind one descriptor. To add a runtime, fill a `struct
 * runtime_type` in a file or folder of its own, and list it in runtimes.c.
 *
 * Whatever a runtime reads from a process is untrusted: it may be torn, freed or hostile. */
#pragma once

#include "elf/symbols.h"
#include "stream/functions.h"
#include "stream/unwinding.h"
#include "unwind/runtime.h"

/* What a runtime gets from whoever walks the stacks. */
struct runtime_host {
    /* Reads a process as it is now, and returns how much it could. NULL if that is not allowed. */
    size_t (*read)(void *context, uint32_t pid, uint64_t address, void *out, size_t size);
    void *context;
    struct stream_functions *functions;
    bool captures; /* It follows plans. */
};

/* The first member of each runtime's own struct. One that examine() has filled describes a binary,
 * and is copied for each process that loads the binary. */
struct runtime {
    const struct runtime_type *type;
    const struct arch *arch;
    struct elf_segment code; /* The binary's first segment of code. */
    /* Unless it is empty, whet cannot read this version. It follows "samples are". */
    char refusal[120];

    /* In a process. */
    const struct runtime_host *host;
    uint32_t pid;
    uint64_t bias;  /* Added to an address in the binary. */
    uint64_t time;  /* Of the stack that is being walked. */
    uint64_t walks; /* How many have begun. */
    const char
        *lack; /* What that stack lacks, and the remedy; or NULL. It follows "samples are". */
};

/* Where a process may have left files. */
struct runtime_traces {
    uint32_t own_pid; /* In its PID namespace. */
    int folder;       /* In which it works. */
    time_t started;
    whet_bytes command_line; /* Words that end in NULs. Empty if unknown. */
};

struct python_plan;

/* Only the first three members are required. */
struct runtime_type {
    const char *name;
    size_t size; /* Of the runtime's own struct. */
    /* Whether the binary is this runtime. If so, fills the zeroed struct, and allocates nothing. */
    bool (*examine)(struct runtime *runtime, struct elf *binary,
                    const struct elf_symbols *exported);

    /* Whether a program of this name is likely to be the runtime. */
    bool (*is_program)(whet_bytes name);
    /* The runtime names its generated code only if `variable` has these `flags`. tidy() removes
     * what they leave behind besides the perf map, and is false if the files are the user's. */
    const char *variable, *flags;
    /* With `flags`, it prints a log unless it can make a file where it works. These prevent that,
     * but only on its command line. */
    const char *quiet_flags;
    bool (*tidy)(const struct runtime_traces *traces);
    /* Takes apart the `name` that the runtime gave its code. `lines_shift` is how far the addresses
     * of a jitdump's lines are off. False if such lines cannot be trusted. */
    bool (*read_name)(struct stream_function *function, uint64_t *lines_shift);

    /* For an interpreter whose state must be captured with each sample: how to do that. */
    void (*plan)(const struct runtime *runtime, struct python_plan *out);

    /* As in a `struct unwind_runtime`. */
    bool (*find_rule)(struct runtime *runtime, uint64_t pc, bool exact, struct rule *out);
    enum step (*step)(struct runtime *runtime, const struct unwind_target *target,
                      struct registers *registers);

    /* Appends the stack's source frames, innermost first. */
    bool (*name_frames)(struct runtime *runtime, const struct walked_stack *stack,
                        source_frame_list *out, whet_error *err);

    /* Releases what the other functions allocated. */
    void (*close)(struct runtime *runtime);
};

extern const struct runtime_type python_runtime, hotspot_runtime, v8_runtime;

/* Returns how many bytes it could read. */
static inline size_t runtime_read_some(const struct runtime *runtime, uint64_t address, void *out,
                                       size_t size)
{
    const struct runtime_host *host = runtime->host;
    return host->read ? host->read(host->context, runtime->pid, address, out, size) : 0;
}

static inline bool runtime_read(const struct runtime *runtime, uint64_t address, void *out,
                                size_t size)
{
    return runtime_read_some(runtime, address, out, size) == size;
}
