/* SPDX-License-Identifier: MIT
 * The replay: applies a stream's changes of state, and so knows every thread's name and address
 * space at the time of each sample. One replay serves all of a stream's filters, since each sample
 * carries its own scene (names and address spaces), which later changes do not affect.
 *
 * A thread's last samples can follow its exit. So an exited task is forgotten only after hundreds
 * of processes, or thousands of threads, have exited with no further record of that task. */
#pragma once

#include "stream/space.h"

/* As a thread's name, or as the path of a mapping: the recorder has lost track of the name, or of
 * what is at those addresses. Such a mapping removes the ones that it covers. */
#define STREAM_UNKNOWN "[unknown]"

enum {
    STREAM_LATE_NANOSECONDS =
        1000000000, /* A thread's samples are expected so long after its exit. */
};

/* A thread. The one whose tid is the pid also stands for the process, even after it has exited. */
struct stream_task {
    uint32_t pid, tid;
    byte_buffer name; /* Empty if unknown. */
    struct stream_task *process;
    struct stream_space *space; /* Only a process has one. */
    uint64_t program_start;     /* Of a process: its fork or exec; 0 if the stream has neither. */
    void *attachment;           /* For whoever set the replay's `detach`. */

    /* Private. */
    bool is_running, has_exited;
    bool was_seen; /* A record has named it since tasks were last forgotten. */
    uint32_t running_threads;
    uint64_t exit_time;
    uint64_t losses_before; /* The replay's `losses` when the task was added. */
};

enum stream_memory {
    /* Keeps the binaries, which a reader's results refer to after the stream has ended. */
    STREAM_FORGETS_TASKS,
    STREAM_FORGETS_TASKS_AND_BINARIES, /* Binaries go some time after their last mapping. */
    STREAM_FORGETS_NOTHING,
};

/* The replay's state: all known threads, address spaces and binaries. Zeroed, it is empty. */
struct stream_tasks {
    enum stream_memory memory;
    void (*detach)(void *context, struct stream_task *task); /* Called before a task is freed. */
    void *detach_context;

    VEC(struct stream_task *) list;
    struct stream_task *current; /* The thread of the record that was applied last. */
    struct stream_space *kernel; /* NULL until a record has been applied. */
    struct stream_binaries binaries;
    struct stream_spaces spaces;

    /* Private. */
    struct table index;
    uint64_t losses; /* How many records have told of lost ones. */
    size_t garbage;  /* Grows with exits and new binaries; enough of it starts a cleanup. */
};

/* Applies a change of state, or gives a sample or a switch its scene. The scene lasts until the
 * next call, unless its names are copied and its spaces held. */
bool stream_tasks_apply(struct stream_tasks *tasks, struct stream_record *record, whet_error *err);

/* Finds a thread, or adds it if no record has told of it. It lasts at least until the next
 * stream_tasks_apply(). NULL on failure. */
struct stream_task *stream_tasks_find(struct stream_tasks *tasks, uint32_t pid, uint32_t tid,
                                      whet_error *err);

/* As stream_tasks_find(), but NULL if no record has told of the thread. */
struct stream_task *stream_tasks_look_up(const struct stream_tasks *tasks, uint32_t pid,
                                         uint32_t tid);

/* Does what a STREAM_EXIT would. */
void stream_task_end(struct stream_task *thread, uint64_t time);

static inline bool stream_task_has_ended(const struct stream_task *thread)
{
    return thread->has_exited && !thread->is_running;
}

/* Whether all threads of the task's process have exited. */
static inline bool stream_process_has_ended(const struct stream_task *task)
{
    return task->process->has_exited && task->process->running_threads == 0;
}

static inline whet_bytes stream_task_name(const struct stream_task *task)
{
    return (whet_bytes){.data = task->name.data, .size = task->name.count};
}

bool stream_task_rename(struct stream_task *task, whet_bytes name, whet_error *err);

/* Gives `sink` records, at time 0, from which another replay learns the kernel's code and every
 * thread and mapping. It leaves out the tasks that exited before `since`. */
bool stream_tasks_restate(const struct stream_tasks *tasks, uint64_t since, struct stream_sink sink,
                          whet_error *err);

void stream_tasks_free(struct stream_tasks *tasks);
