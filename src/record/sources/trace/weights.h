/* SPDX-License-Identifier: MIT
 * Corrects the surveys' estimates of CPU time by the kernel's counts. A tracer that is slow to
 * displace a thread, for example, finds too few threads running.
 *
 * Each correction is a ratio over many samples, so one phase's time is never charged to the next.
 * A thread has a ratio of its own, which starts from that of the whole program: a short thread
 * ends before its own can tell anything. Times are in nanoseconds. */
#pragma once

#include "record/sources/trace/tracees.h"

/* The whole program's ratio. Zeroed, it is 1. */
struct weights {
    double used, estimated; /* Of late. */
    /* Since the processes' CPU time was last read. */
    uint64_t last_reading;
    double new_estimate;
    size_t new_samples;
};

/* The weight of a sample of the thread that stands for `estimate` by the survey's reckoning. */
uint64_t weights_of_sample(struct weights *weights, struct tracee *t, double estimate);

/* Reads the processes' CPU time if that is due. */
void weights_update(struct weights *weights, const struct tracees *all);
