/* SPDX-License-Identifier: MIT
 * Mends the blocking system calls that only tracing has interrupted.
 *
 * A traced thread is woken even by the signals that it ignores, and by the tracer's stops. The
 * kernel then restarts most calls, but fails some with EINTR and cuts transfers short (signal(7)).
 * The tracer restarts such a call, follows it to its end, and enforces the rest of its timeout. */
#pragma once

#include "record/sources/trace/cpu.h"

enum call_state {
    CALL_NONE,
    CALL_RESTARTING, /* The thread is set to enter the call again. */
    CALL_RUNNING,    /* The thread has entered the call again. */
    CALL_EXCUSED,    /* Job control interrupted the call, as it would have without tracing. */
};

/* A thread's call that is being restarted. Unless it is zeroed, resume with PTRACE_SYSCALL. */
struct mended_call {
    enum call_state state;
    cpu_registers interrupted; /* What the program would have seen without the mending. */
    bool is_transfer;  /* Its arguments are changed, and must be restored before detaching. */
    uint64_t deadline; /* When its timeout expires; 0 for never. */
    long timed_out;    /* The result to give at the deadline. */
};

/* Whether the stopped thread is leaving a call that may need mending. */
bool call_is_cut(const cpu_registers *registers);

/* Restarts the call, at a stop that only tracing caused. The call began at `start` or before. */
void call_mend(struct mended_call *mended, pid_t pid, pid_t tid, const cpu_registers *registers,
               uint64_t start);

/* Leaves the call interrupted, since a signal or a stop of the job would have done so anyway. */
void call_let_fail(struct mended_call *mended, pid_t tid, bool job_stopped);

/* Handles a stop at the entry to or the exit from a system call. */
void call_follow(struct mended_call *mended, pid_t tid);
