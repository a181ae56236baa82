/* SPDX-License-Identifier: MIT
 * A survey samples the threads that are on a processor at one random moment, as a clock interrupt
 * would. Each sample stands for the mean time between surveys, divided by the chance that the
 * survey had of seeing the thread. A thread that sleeps, or waits for a processor, is left alone.
 *
 * The thread that the tracer's own timer has displaced is caught exactly where it was. A thread on
 * another processor stops only when an interrupt reaches it, or at the end of its next system call
 * if that comes sooner, which would draw samples to system calls. And a short thread may end there
 * before the tracer has found it. So the processors with many calls or many new threads are visited
 * in turn: the tracer sleeps on one of them, and the survey leaves the others out. */
#pragma once

#include <sched.h>

#include "record/sources/trace/births.h"
#include "record/sources/trace/stops.h"
#include "record/sources/trace/weights.h"

struct survey {
    struct births births;
    bool has_equal_chances; /* For all threads, since the readers of branches ignore weights. */

    /* Private. */
    struct weights weights;
    struct activity self; /* The tracer's own. */
    struct run_counts own_counts;
    uint64_t time, duration; /* Of the latest survey. */
    uint64_t stopped;        /* The time since then in which the tracer was stopped. */
    int64_t arrears;    /* The time that has passed, less the time that surveys have stood for. */
    uint64_t asleep_at; /* The tracer's CPU time when it last went to sleep. */
    size_t dormant_count;
    double
        share_of_new; /* Of the latest samples, those of a thread that had only just been found. */
    double share_in_turn;                 /* Those from processors that are visited in turn. */
    uint64_t had_new_thread[CPU_SETSIZE]; /* When each processor last had one. */
    cpu_set_t allowed, in_turn; /* The processors that the tracer may use, and that it visits. */
    bool is_prepared;
    int visited; /* The one that it sleeps on; or -1. */
};

/* Set the public members afterwards. */
void survey_open(struct survey *survey);

/* Call it before each sleep. Once the last survey's threads run again, it chooses where to sleep.
 */
void survey_prepare(struct survey *survey, struct tracing *tracing, bool awaits_stop);

/* How many surveys it takes to visit all the processors that matter. */
unsigned survey_turns(const struct survey *survey);

/* Call it straight after waking by the timer. It may put the survey off. */
void survey_take(struct survey *survey, struct tracing *tracing, const struct pace_timer *timer);

void survey_close(struct survey *survey);
