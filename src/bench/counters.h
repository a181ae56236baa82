/* SPDX-License-Identifier: MIT
 * Counts events in a command and all that it starts (perf_event_open(2), "Reading results"). */
#pragma once

#include <sys/types.h>

#include "bench/bench.h"
#include "perf/data/format.h"

/* The events that this machine lets us count. */
struct counters {
    size_t count;
    struct perf_event_attr attrs[BENCH_MAX_EVENTS];
    size_t metrics[BENCH_MAX_EVENTS]; /* Each counter's index among the results' metrics. */
};

/* What read() gives for a counter. The times are in nanoseconds. */
struct counter_reading {
    uint64_t count, enabled, running;
};

/* Adds a metric to the results for each name, and a counter for each that is available. An unknown
 * name is an error, but an unavailable event is not. */
bool counters_choose(const char *const *names, struct counters *out, struct bench_results *results,
                     whet_error *err);

/* Opens a counter that starts now, or at the process's next exec. -1 on failure. */
int counter_open(const struct perf_event_attr *attr, pid_t pid, bool awaits_exec);

/* Zeros if `fd` is -1 or cannot be read. */
struct counter_reading counter_read(int fd);

/* Scales a multiplexed count up to the whole time. NAN if the event never got a counter. */
double counter_scale(struct counter_reading reading);
