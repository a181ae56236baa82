/* SPDX-License-Identifier: MIT
 * Mends a system call that the tracer's stop has interrupted.
 *
 * Only a running thread is stopped, but it may be running in the kernel. The kernel then restarts
 * most calls, but fails some with EINTR and cuts transfers short (signal(7)). A call that failed is
 * restarted, and needs no more attention. A transfer is restarted for the rest of its data, and is
 * followed to its end, where the program gets its own arguments back and the sum of the results. */
#pragma once

#include "record/sources/trace/cpu.h"

/* A call that is being followed. Zeroed, there is none. */
struct mended_call {
    enum {
        CALL_NONE,
        CALL_RESTARTING, /* The thread is set to enter the call again. */
        CALL_RUNNING,    /* The thread has entered the call again. */
        CALL_PAUSED,     /* A part is done, and the thread is to stop once more for the next. */
    } state;
    struct cpu_registers interrupted; /* What the program would see if the mending ended here. */
    struct cpu_call first;            /* The program's own call, with its result so far. */
};

/* For a stop that only tracing caused. Unless `state` is then CALL_NONE, stay attached and resume
 * the thread with PTRACE_SYSCALL, as after the other functions. */
void call_mend(struct mended_call *mended, pid_t pid, pid_t tid,
               const struct cpu_registers *registers);

/* Leaves the call interrupted, as a signal or a stop of the job would have without tracing. */
void call_give_up(struct mended_call *mended, pid_t tid);

/* Handles a stop at the entry to or the exit from the call. */
void call_follow(struct mended_call *mended, pid_t tid);
