/* SPDX-License-Identifier: MIT
 * The threads that are traced, and the records of their starts, names and ends. */
#pragma once

#include <sys/queue.h>

#include "os/thread_status.h"
#include "record/sources/trace/calls.h"
#include "record/sources/trace/space.h"
#include "record/sources/trace/trigger.h"

struct traced_process {
    struct space space;
    size_t thread_count;
};

struct tracee {
    TAILQ_ENTRY(tracee) link;
    pid_t tid;
    struct traced_process *process;
    struct trigger trigger;
    bool is_sampled; /* A command is sampled only from its exec on. */
    bool is_job_stopped;
    struct mended_call call;

    int status_file;
    struct thread_status status;
    uint64_t observed;     /* When `status` was read. */
    uint64_t asleep_since; /* When the thread was first seen in its latest sleep. */
    uint64_t sleeps_then;  /* Its count of sleeps at `asleep_since`. */

    uint64_t period;                        /* The time that its next sample stands for. */
    uint64_t resumed;                       /* When it went on after its last sample. */
    uint64_t sleeps, preemptions, cpu_time; /* Its counts at `resumed`. */
    uint64_t interrupted; /* When the timer asked for a stop that is still to come, or 0. */
};

struct tracees {
    struct channel *channel;
    TAILQ_HEAD(, tracee) list;
    size_t count;
    /* Indexed by id. Few pages of these arrays are ever touched. */
    struct tracee *threads[SYSTEM_PID_LIMIT];
    struct traced_process *processes[SYSTEM_PID_LIMIT];
};

/* Adds a thread that ptrace has already attached. NULL if memory or descriptors run out. */
struct tracee *tracees_add(struct tracees *all, pid_t tid);

void tracees_remove(struct tracees *all, struct tracee *t);

/* Sends a STREAM_FORK, STREAM_EXIT or STREAM_NAME. Only STREAM_NAME uses `is_exec`. */
void tracees_announce(struct tracees *all, const struct tracee *t, enum stream_kind kind,
                      bool is_exec, uint64_t time);

/* Reads the thread's status anew, and announces a change of name. */
void tracees_observe(struct tracees *all, struct tracee *t, uint64_t time);
