/* SPDX-License-Identifier: MIT
 * The threads that are sampled, and the records of their starts, names and ends. The stream learns
 * of a thread only with its first sample. Times are in nanoseconds. */
#pragma once

#include <sys/queue.h>

#include "record/sources/trace/activity.h"
#include "record/sources/trace/calls.h"
#include "record/sources/trace/program.h"
#include "record/sources/trace/space.h"
#include "record/sources/waits/account.h"

struct traced_process {
    struct space space;
    size_t thread_count, held_count;
    struct program_identity program;
    bool is_suitable;        /* For tracing. See program.h. */
    bool awaits_exec;        /* It is the command, and has yet to start its program. */
    uint32_t announced_runs; /* How many of its programs the stream has been told of. */
    bool is_announced;       /* The present program is one of those. */
    uint64_t earlier_time;   /* Its CPU time from before the recording. */
    double share_in_calls;   /* Of its latest stops, those that were in a system call. */
};

/* What the watcher knows of a thread. */
struct thread_watch {
    struct wait_account account;
    uint64_t began, charged; /* When its latest wait was seen, and its latest charges were sent. */
    uint64_t preemptions;
    uint64_t look;    /* The number of the latest that took it in. */
    double briskness; /* How often it has lately got a processor between two looks. */
    uint64_t stack_start, stack_end; /* Of the mapping in which it last waited. */
    bool is_own_stack;               /* That mapping seems to hold nothing else. */
    uint64_t plan; /* The serial of the one that its latest wait was captured by. */
    bool is_first_stack;
    bool is_open, has_wait;
    bool has_moved; /* During the copy of its stack. */
    uint8_t serial;
};

struct tracee {
    TAILQ_ENTRY(tracee) link, held_link;
    pid_t tid;
    struct traced_process *process;
    char announced_name[16];
    uint32_t announced_run; /* The process's `announced_runs` when `announced_name` was sent. */

    /* What the survey knows. */
    struct activity activity;
    struct run_counts counts;
    struct thread_state state;
    bool may_run;             /* It was runnable at the latest look. */
    uint64_t missed_arrivals; /* Some kernels fail to count one now and then. */
    bool is_new;              /* It has not been looked at yet. */
    uint64_t last_active;     /* When a look last found that it had run. */
    double used, estimated;   /* Its latest CPU time, by the kernel's count and by its samples. */

    /* From the tracer's attaching to its detaching. */
    bool is_held;
    uint64_t weight;  /* Of the sample that is still to be taken, or 0. */
    uint64_t held_up; /* The work for that sample, outside the stop, for which a thread waits. */
    struct mended_call call;

    uint64_t paused, resumed; /* The length and the end of its latest pause. */
    uint64_t total_paused;    /* In which it was not runnable either. */

    bool is_born; /* It started during the recording. */
    struct thread_watch watch;
};

struct tracees {
    struct outbox *outbox;
    bool announces; /* Otherwise perf events tell the stream of threads and mappings. */
    /* Optional. It is called before a thread is removed. */
    void (*on_removal)(void *context, struct tracee *t);
    void *context;
    byte_buffer scratch;
    TAILQ_HEAD(, tracee) list, held;
    size_t count, process_count;
    bool had_several_processes;
    uint64_t cpu_time; /* What the surveys have seen, which lacks short threads and the ends of
                          others. */
    /* Indexed by id. Few pages of these arrays are ever touched. */
    struct tracee *threads[SYSTEM_PID_LIMIT];
    struct traced_process *processes[SYSTEM_PID_LIMIT];
};

struct tracees *tracees_open(struct outbox *outbox, whet_error *err);

/* NULL if memory runs out. */
struct tracee *tracees_add(struct tracees *all, pid_t pid, pid_t tid, whet_error *err);

/* For a thread that is gone. */
void tracees_remove(struct tracees *all, struct tracee *t);

void tracees_set_held(struct tracees *all, struct tracee *t, bool is_held);

/* Reads the thread's state anew, and notices an exec. False if the thread is gone. Without a
 * `judge`, no program is suitable for tracing. */
bool tracees_observe(struct tracee *t, struct program_judge *judge);

/* Sends what the stream must know before a sample of the thread. */
void tracees_announce(struct tracees *all, struct tracee *t, uint64_t time);

/* Sends the mappings that a stack from `time` needs, if it was not copied by capture.h. */
void tracees_announce_code(struct tracees *all, struct tracee *t, uint64_t time, uint64_t pc,
                           whet_bytes stack);

/* The CPU time that the processes have used since they were added, with their reaped children. It
 * lacks any process that has been reaped by a stranger. */
uint64_t tracees_cpu_time(const struct tracees *all);

/* `all` may be NULL. */
void tracees_close(struct tracees *all);
