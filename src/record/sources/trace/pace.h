/* SPDX-License-Identifier: MIT
 * Chooses the time between surveys, so that threads are paused for a given share of their time, and
 * so that the tracer itself stays cheap however many threads there are.
 *
 * The period follows the mean of many pauses. If it followed the latest pause, code with costly
 * bursts would be sampled least, and the tools that read branches do not correct for periods.
 * Times are in nanoseconds. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct pace_mean {
    double value, weight, most_weight;
    uint64_t longest; /* A longer time counts as this. */
};

struct pace {
    double share;              /* Of the threads' time, to spend in pauses. */
    uint64_t fixed_period;     /* If not 0, it is used in place of the share. */
    struct pace_mean work;     /* The part of a pause in which the tracer takes the sample. */
    struct pace_mean latency;  /* The rest: the kernel's stopping and waking of the thread. */
    struct pace_mean search;   /* What a survey takes to find the running threads. */
    struct pace_mean lateness; /* The share of surveys for which the tracer had to wait. */
    uint64_t seed;
    bool is_even;     /* See pace_set_timer(). */
    uint64_t resumed; /* If not 0, the next period counts from here, and not from the present. */
    double unused;    /* The part of the latest interval that came after its survey. */
};

struct pace pace_start(double percent, uint64_t fixed_period, uint64_t expected_work);

/* The caller's CPU time. Work is timed by it, since a wait for a processor is no cost of tracing.
 */
uint64_t pace_work_clock(void);

void pace_note(struct pace_mean *mean, uint64_t nanoseconds);

struct pace_timer {
    uint64_t due;  /* On CLOCK_MONOTONIC. */
    uint64_t mean; /* Of periods such as the one that ends then. */
};

/* Periods are exponentially distributed, so every moment is as likely to end one. A mere jitter is
 * not enough: a thread that waits for a processor tends to get it just as the tracer goes to sleep,
 * and would have done a short task before the next survey. Each thread takes part in only one of
 * `turns` surveys.
 *
 * With `is_even`, time is instead cut into equal intervals, and each has a survey at a random
 * moment. Every moment is still as likely, and each phase of a program gets nearer its due of a few
 * bursts.
 */
struct pace_timer pace_set_timer(struct pace *pace, unsigned turns);

/* A random number below `limit`, which is not 0. */
uint32_t pace_random(struct pace *pace, uint32_t limit);
