/* SPDX-License-Identifier: MIT
 * Programs that even a moment of tracing could harm. */
#pragma once

#include <sys/stat.h>

#include "base/error.h"
#include "record/sources/trace/cpu.h"

/* Remembers what it has found in executables, since a build starts the same few many times. Of a
 * new one, set only `warnings`. */
struct program_judge {
    const whet_warnings *warnings;
    struct judged_file {
        dev_t device;
        ino_t inode;
        struct timespec changed;
        bool is_foreign, has_leak_sanitizer;
    } files[64];
};

/* Whether to sample the program that a thread runs. If not, a warning says why. */
bool program_suits_tracing(struct program_judge *judge, pid_t tid);

/* Whether a stopped thread is returning from an exec. */
bool program_has_just_begun(const struct cpu_registers *registers);

/* Call it at each stop, and detach at once if it returns true. The kernel withholds a setuid
 * program's privilege if the exec is traced, so this makes such a thread repeat the exec. */
bool program_regain_privilege(pid_t tid, const struct cpu_registers *registers,
                              const whet_warnings *warnings);
