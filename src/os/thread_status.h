/* SPDX-License-Identifier: MIT
 * What /proc says of one thread (proc_pid_status(5)). Nothing here allocates. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct thread_status {
    char name[64];
    char state; /* 'R' for running or ready to, 'S' for asleep, 'Z' for ended. */
    pid_t pid, parent, tracer;
    uint64_t threads;             /* In the whole process. */
    uint64_t ignored, caught;     /* Of signal_bit(). */
    uint64_t sleeps, preemptions; /* Context switches. A stop counts as a sleep. */
    uint64_t library_code;        /* KiB of mapped code outside the main program. */
};

/* Opens one of the thread's files in /proc, or returns -1. */
int status_open_file(pid_t tid, const char *name);

/* `fd` is the thread's file "status". False if the thread is gone. */
bool status_read(int fd, struct thread_status *out);

/* Opens, reads and closes the file "status". All zeros if the thread is gone. */
struct thread_status status_of(pid_t tid);

static inline bool status_has_ended(const struct thread_status *status)
{
    return status->pid <= 0 || status->state == 'Z' || status->state == 'X';
}

/* How long the thread has run, in nanoseconds; 0 if the kernel does not tell. */
uint64_t status_cpu_time(pid_t tid);

static inline uint64_t signal_bit(int signal)
{
    return (uint64_t)1 << (signal - 1);
}

/* Whether the signal would have been dropped as it was sent, had the thread not been traced. */
bool status_ignores(const struct thread_status *status, int signal);
