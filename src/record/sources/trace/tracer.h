/* SPDX-License-Identifier: MIT
 * Samples threads by stopping them through ptrace, and gives records as the kernel's rings would.
 *
 * The tracing is done by a process of its own, and each of us covers for the other's death: it lets
 * the program go if we are killed, and we continue the program if it is. */
#pragma once

#include "perf/data/events.h"
#include "record/sources/options.h"
#include "record/sources/trace/totals.h"

struct tracer {
    struct perf_events events;
    int ready; /* Readable if the process has ended. */

    /* Private. */
    struct channel *channel;
    pid_t pid;
};

/* It forks, so call it before starting a thread. Close it after a failure too. */
bool tracer_open(struct tracer *tracer, const struct record_options *options,
                 const whet_warnings *warnings, whet_error *err);

/* Appends the waiting records. */
bool tracer_drain(struct tracer *tracer, byte_buffer *out, whet_error *err);

/* Lets every thread go, and waits for that. False if the process was killed instead. */
bool tracer_stop(struct tracer *tracer, whet_error *err);

/* Once it has stopped. Returns how many samples were lost. */
uint64_t tracer_report(struct tracer *tracer, struct trace_totals *totals,
                       const whet_warnings *warnings);

void tracer_close(struct tracer *tracer);
