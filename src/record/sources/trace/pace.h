/* SPDX-License-Identifier: MIT
 * Chooses the time between stops, so that threads are paused for a given share of their time.
 *
 * The period follows the mean of many pauses. If it followed the latest pause, code with costly
 * bursts would be sampled least, and the tools that read branches do not correct for periods.
 * Times are in nanoseconds. */
#pragma once

#include <stdint.h>

struct pace_mean {
    double value, weight;
    uint64_t longest; /* A longer time counts as this. */
};

struct pace {
    double share;             /* Of the threads' time, to spend in pauses. */
    uint64_t fixed_period;    /* If not 0, it is used in place of the share. */
    struct pace_mean work;    /* The part of a pause in which the tracer takes the sample. */
    struct pace_mean latency; /* The rest: the kernel's stopping and waking of thread and tracer. */
    uint64_t seed;
};

struct pace pace_start(double percent, uint64_t fixed_period, uint64_t expected_work);

void pace_note(struct pace_mean *mean, uint64_t nanoseconds);

uint64_t pace_mean_period(const struct pace *pace);

/* A random time to a new thread's first stop, as if the thread had always been sampled. So a thread
 * that runs for a tenth of a period is sampled with a probability of one in ten. */
uint64_t pace_first_period(struct pace *pace);

/* The mean period, varied at random by up to a quarter. */
uint64_t pace_next_period(struct pace *pace);
