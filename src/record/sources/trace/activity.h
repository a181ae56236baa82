/* SPDX-License-Identifier: MIT
 * What /proc tells of a thread without disturbing it: whether it runs, where, and for how long it
 * has. The files stay open, since they are read a thousand times a second. Times are in
 * nanoseconds. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "os/blocked.h"

struct activity {
    pid_t tid;
    int schedstat, stat, sched, syscall; /* Private. */
};

/* From "schedstat", which takes a fifth as long to read as the other files. */
struct run_counts {
    uint64_t cpu_time; /* Up to a scheduler tick behind while the thread is on a processor. */
    uint64_t waited;   /* For a processor. */
    uint64_t arrivals; /* How often the thread has been put on a processor. */
};

/* Changes with an exec. All zeros if this user may not trace the process, or if it is ending. */
struct program_identity {
    uint64_t code, stack; /* Where the executable's code and the first stack begin. */
    bool is_forked;       /* It has made no exec. Only a process's first thread tells. */
};

/* From "stat". */
struct thread_state {
    char name[16];
    bool is_runnable; /* On a processor, or waiting for one. */
    bool is_stopped, is_exiting, has_ended;
    bool is_of_kernel; /* It runs no program. */
    int cpu;
    uint64_t cpu_time; /* In steps of 10 ms. */
    uint64_t mapped;   /* The size of all the process's mappings. */
    struct program_identity program;
};

/* From "sched". */
struct run_history {
    uint64_t departures; /* How often the thread has left a processor. */
    /* When the scheduler last put the thread on a processor, took it off or charged it for time, by
     * a clock of that processor's own. 0 if the kernel does not tell. */
    uint64_t last_charged;
};

static inline struct activity activity_of(pid_t tid)
{
    return (struct activity){.tid = tid, .schedstat = -1, .stat = -1, .sched = -1, .syscall = -1};
}

/* Each is false, with errno, if the thread is gone or the file cannot be opened. */
bool activity_read_counts(struct activity *activity, struct run_counts *out);
bool activity_read_state(struct activity *activity, struct thread_state *out);
bool activity_read_history(struct activity *activity, struct run_history *out);

enum activity_call {
    ACTIVITY_RUNNABLE,
    ACTIVITY_BLOCKED, /* Or stopped, or ended. */
    ACTIVITY_DENIED,
    ACTIVITY_FAILED,
};

/* `out` is zeroed unless the thread is blocked. */
enum activity_call activity_read_call(struct activity *activity, struct blocked_thread *out);

/* Closes the files that are not needed while the thread sleeps. */
void activity_rest(struct activity *activity);

void activity_close(struct activity *activity);

/* The CPU time of all threads of a process, past and present, and of the children that it has
 * waited for, in steps of 10 ms. 0 if the process is gone. */
uint64_t activity_of_process(pid_t pid);

/* Whether the process's parent gets no signal of its end. An adopted orphan's always does. */
bool activity_ends_silently(pid_t pid);
