/* SPDX-License-Identifier: MIT
 * The generated code of one process, from its fork or exec to its end: finds the files that name
 * the code, and names the addresses that have samples. Times are on CLOCK_MONOTONIC. */
#pragma once

#include "runtimes/generated/file.h"
#include "runtimes/runtime.h"
#include "stream/code_names.h"

struct jit_process {
    uint32_t pid;
    uint32_t own_pid;    /* In its PID namespace. */
    uint64_t start, end; /* 0 if it began before the recording, and UINT64_MAX while it runs. */
    struct jit_file map, dump;
    char *dump_path;

    /* Private. */
    struct jit_process *parent; /* Whose code it has inherited. */
    size_t references;
    bool is_located;
    int own_tmp; /* Its /tmp, unless that is ours; or -1. */
    uid_t owner;
    struct timespec started; /* By the clock of files. */
    uint64_t polled;
    VEC(struct jit_sampled) sampled;
    struct table by_address;
};

/* `parent` may be NULL. It then lasts as long as the new process. NULL on failure. */
struct jit_process *jit_process_open(uint32_t pid, uint64_t start, struct jit_process *parent,
                                     whet_error *err);

/* Whether a process announces a jitdump by mapping this path. */
bool jit_is_dump_path(whet_bytes path);

/* Takes the jitdump that the process has mapped from `path`. */
bool jit_process_add_dump(struct jit_process *process, whet_bytes path, whet_error *err);

/* Reads on in the files, unless that was last done after `time`. */
bool jit_process_poll(struct jit_process *process, uint64_t time, whet_error *err);

/* Deletes the perf map if it has been opened. It is still read. */
void jit_process_delete_map(const struct jit_process *process);

bool jit_process_note_sample(struct jit_process *process, uint64_t address, uint64_t time,
                             whet_error *err);

/* Whether the process or an ancestor has any file of names. */
bool jit_process_has_files(const struct jit_process *process);

/* Adds the names of the addresses that have been noted, and forgets those. `namer` may be NULL. */
bool jit_process_name_samples(struct jit_process *process, const struct runtime_type *namer,
                              struct code_names *out, whet_error *err);

/* Tells of the faults in its own files. */
void jit_process_warn(const struct jit_process *process, const whet_warnings *warnings);

/* `process` may be NULL. */
void jit_process_close(struct jit_process *process);

/* For names.c. */
struct jit_sampled {
    uint64_t address, first, last;
};
