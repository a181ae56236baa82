/* SPDX-License-Identifier: MIT
 * Settles what to ask the kernel for: the options, less what this kernel and this user cannot have.
 */
#pragma once

#include "perf/events.h"
#include "record/options.h"

/* The highest kernel.perf_event_paranoid that lets an ordinary user sample each. */
enum {
    RECORD_PARANOIA_FOR_USER = 2,
    RECORD_PARANOIA_FOR_KERNEL = 1,
    RECORD_PARANOIA_FOR_SYSTEM = 0,
};

/* Whether the kernel would give branch stacks with the events of these options. */
bool record_has_branch_hardware(const struct record_options *options);

/* Adds each event, with attributes that the kernel accepted for a trial. */
bool record_choose_events(const struct record_options *options, struct perf_events *out,
                          const whet_warnings *warnings, whet_error *err);

/* perf_event_open(2), closed on exec. */
int record_open_event(const struct perf_event_attr *attr, int thread, int cpu, unsigned long flags);

/* Explains the errno of record_open_event(). `subject` is such as "process 12". Always false. */
bool record_open_failed(const char *event, const char *subject, long paranoia_needed,
                        whet_error *err);
