/* SPDX-License-Identifier: MIT
 * What /proc tells of a thread that is blocked in the kernel, without waking it
 * (proc_pid_syscall(5)). Nothing here allocates. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct blocked_thread {
    pid_t tid;
    long call; /* By the numbers of this program's own calls; negative in a page fault. */
    uint64_t arguments[6], sp, pc;
    uint64_t switches; /* How often the thread had left a processor. */
};

/* Only a 32-bit program has both its code and its stack at such low addresses. */
static inline unsigned blocked_word_size(const struct blocked_thread *thread)
{
    return (thread->sp | thread->pc) >> 32 ? 8 : 4;
}

/* From the text of the file "syscall". `switches` is left 0. */
struct blocked_thread blocked_parse(pid_t tid, const char *text);

/* False if the thread runs, is stopped or has ended, or if this user may not trace it. */
bool blocked_read(pid_t tid, struct blocked_thread *out);

/* Whether the thread has not run since blocked_read(), so that its stack is as it was. */
bool blocked_is_unchanged(const struct blocked_thread *before);

/* Whether the kernel resumes the call after a tracer's stop, with no sign of it (signal(7)). */
bool blocked_call_resumes(const struct blocked_thread *thread);
