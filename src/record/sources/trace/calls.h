/* SPDX-License-Identifier: MIT
 * Mends the blocking calls that only tracing has interrupted.
 *
 * A traced thread is woken by the signals that it ignores, and by our own stops. The kernel
 * restarts most calls after that, but fails some with EINTR and cuts writes short (signal(7)). We
 * restart those, follow the one call to its end, and enforce what is left of its timeout ourselves.
 */
#pragma once

#include "record/sources/trace/cpu.h"

enum call_state {
    CALL_NONE,
    CALL_RESTARTING,
    CALL_RUNNING,
    CALL_EXCUSED, /* Job control interrupted it, as it would have without us. */
};

/* Zeroed, there is none. In any other state, resume the thread with PTRACE_SYSCALL. */
struct mended_call {
    enum call_state state;
    cpu_registers interrupted; /* What the program would have seen. */
    bool is_transfer;          /* It runs with other arguments, so must not be left unfinished. */
    uint64_t deadline;         /* When to interrupt it; 0 for never. */
    long timed_out;            /* Its result then. */
};

/* Whether the stopped thread is leaving a call that may need mending. */
bool call_is_cut(const cpu_registers *registers);

/* For a stop that the program would not have had. The call began at `start` or before. */
void call_mend(struct mended_call *mended, pid_t pid, pid_t tid, const cpu_registers *registers,
               uint64_t start);

/* For a signal that would have interrupted it anyway, and for a stop of the job. */
void call_let_fail(struct mended_call *mended, pid_t tid, bool job_stopped);

/* For the entry to or exit from a system call. */
void call_follow(struct mended_call *mended, pid_t tid);
