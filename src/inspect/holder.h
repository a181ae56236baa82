/* SPDX-License-Identifier: MIT
 * The holder is a process that stops some threads with ptrace, for as long as the caller needs.
 *
 * A running thread may be inside a system call, which the stop then cuts short. The holder mends
 * such a call, and stays until the call returns. That may be after the caller has exited, or has
 * been killed. */
#pragma once

#include <sys/types.h>

#include "arch/arch.h"

#define HOLDER_NAME "stack-holder"

enum hold_outcome {
    HOLD_LATE, /* The thread did not stop within two seconds. */
    HOLD_STOPPED,
    HOLD_FOREIGN, /* It stopped, but runs 32-bit code. */
    HOLD_BLOCKED, /* It was left alone, in a call that a stop would spoil. */
    HOLD_ENDED,
    HOLD_REFUSED,
};

struct held_thread {
    pid_t tid;
    enum hold_outcome outcome;
    struct registers registers; /* For HOLD_STOPPED. */
};

/* It starts zeroed. */
struct holder {
    struct held_thread *threads;
    size_t count;

    /* Private. */
    pid_t pid;
    int channel;
};

/* Stops the threads `tids` of process `pid`, which must be ascending and at least one. With
 * `stops_any`, no thread is left alone. This forks, so the caller must have one thread. */
bool holder_stop(struct holder *holder, pid_t pid, const pid_t *tids, size_t count, bool stops_any,
                 whet_error *err);

/* Lets the threads go on. Call it after a failure too. */
void holder_release(struct holder *holder);
