/* SPDX-License-Identifier: MIT
 * Finds the branches that a stopped thread is about to take, by interpreting its next instructions
 * in a private copy of its state. One such stretch of instructions is called a burst. Each
 * architecture has its own implementation of this header.
 *
 * The interpreter never guesses: a burst ends before any instruction whose effect is unknown. */
#pragma once

#include <sys/user.h>

#include "runahead/overlay.h"

/* Why a burst ended. */
enum runahead_end {
    RUNAHEAD_FULL,    /* The budget is spent. */
    RUNAHEAD_NO_ROOM, /* The list of branches is full. Run again with an empty list to go on. */
    RUNAHEAD_SYSTEM_CALL,
    RUNAHEAD_UNSUPPORTED, /* An instruction is not modelled, or its result cannot be known here. */
    RUNAHEAD_UNDEFINED,   /* An instruction reads a flag that the architecture leaves undefined. */
    RUNAHEAD_MEMORY,      /* Memory is unmapped, protected, or unsafe to read, as a device's is. */
    RUNAHEAD_FAULT,       /* The thread is about to get a signal. */
    RUNAHEAD_SPINNING,    /* The thread waits for another, whose stores the copy would never see. */
    RUNAHEAD_LIMIT,       /* The overlay or the cache of decoded instructions is full. */
    RUNAHEAD_END_COUNT,
};

struct runahead_branch {
    uint64_t from, to;
};

struct runahead_thread {
    struct user_regs_struct *registers; /* Updated to the state in which each run ends. */
    struct overlay *memory;
    /* Reads the start of a register set, as PTRACE_GETREGSET does. False if there is none. */
    bool (*read_registers)(void *context, int note_type, void *out, size_t size);
    void *context;
};

struct runahead_burst {
    /* The time left, in ticks (timing.h). A burst overruns a little to end in a function's body. */
    int64_t budget;
    struct runahead_branch *branches; /* The taken branches, oldest first. */
    size_t capacity, count;
    enum runahead_end end;
    const char *instruction; /* The mnemonic of the instruction that stopped the burst. */
};

/* The interpreter. It caches decoded code of any number of processes, and belongs to one thread. */
struct runahead;

/* WHET_UNSUPPORTED on an architecture that has no implementation. */
struct runahead *runahead_open(const whet_warnings *warnings, whet_error *err);

/* Brings the interpreter's tables into this processor's caches, for a burst that will begin soon.
 */
void runahead_warm(const struct runahead *runahead);

/* For runahead_warm(). It reads each cache line, since a prefetch could be dropped. */
static inline void warm_memory(const void *start, size_t size)
{
    for (size_t at = 0; at < size; at += 64)
        (void)((const volatile uint8_t *)start)[at];
}

/* Begins a burst from the state of `thread`, which must last until the next start. */
void runahead_start(struct runahead *runahead, const struct runahead_thread *thread);

void runahead_run(struct runahead *runahead, struct runahead_burst *burst);

void runahead_close(struct runahead *runahead);
