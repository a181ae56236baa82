/* SPDX-License-Identifier: MIT
 * Finds the branches that a stopped thread is about to take, by running its next instructions in a
 * private copy of its state. Each architecture has its own implementation of this header.
 *
 * It never guesses: a burst ends before any instruction whose effect cannot be known. */
#pragma once

#include <sys/user.h>

#include "runahead/overlay.h"

enum runahead_end {
    RUNAHEAD_FULL,    /* It spent its budget. */
    RUNAHEAD_NO_ROOM, /* It filled its list of branches, and can go on with another. */
    RUNAHEAD_SYSTEM_CALL,
    RUNAHEAD_UNSUPPORTED, /* An instruction that is not modelled, or whose result is not ours. */
    RUNAHEAD_UNDEFINED,   /* One that depends on a flag which the architecture leaves undefined. */
    RUNAHEAD_MEMORY,      /* Unmapped, protected, or not to be read, such as a device's. */
    RUNAHEAD_FAULT,       /* The thread is about to get a signal. */
    RUNAHEAD_SPINNING,    /* It waits for another thread, which the copy would never see. */
    RUNAHEAD_LIMIT,       /* It touched more memory or code than there is room for. */
    RUNAHEAD_END_COUNT,
};

struct runahead_branch {
    uint64_t from, to;
};

struct runahead_thread {
    struct user_regs_struct *registers; /* Each run leaves them as they are where it ended. */
    struct overlay *memory;
    /* Reads the start of a register set, as PTRACE_GETREGSET does. False if there is none. */
    bool (*read_registers)(void *context, int note_type, void *out, size_t size);
    void *context;
};

struct runahead_burst {
    /* The time that is left, in the ticks of timing.h.
     * It runs a little over, to end in a function's body. */
    int64_t budget;
    struct runahead_branch *branches; /* Those that are taken, oldest first. */
    size_t capacity, count;
    enum runahead_end end;
    const char *instruction; /* The name of the one that it ended before. */
};

/* It caches decoded code, of any number of processes, and belongs to one thread. */
struct runahead;

/* WHET_UNSUPPORTED on an architecture that has no implementation. */
struct runahead *runahead_open(const whet_warnings *warnings, whet_error *err);

/* `thread` must last until the next start. */
void runahead_start(struct runahead *runahead, const struct runahead_thread *thread);

void runahead_run(struct runahead *runahead, struct runahead_burst *burst);

void runahead_close(struct runahead *runahead);
