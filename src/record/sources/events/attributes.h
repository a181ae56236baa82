/* SPDX-License-Identifier: MIT
 * Opens an event with given attributes, or says why the kernel refused them. */
#pragma once

#include "perf/data/events.h"

/* The highest kernel.perf_event_paranoid that lets an ordinary user sample each. */
enum {
    RECORD_PARANOIA_FOR_USER = 2,
    RECORD_PARANOIA_FOR_KERNEL = 1,
    RECORD_PARANOIA_FOR_SYSTEM = 0,
};

/* perf_event_open(2), closed on exec. */
int record_open_event(const struct perf_event_attr *attr, int thread, int cpu, unsigned long flags);

/* Explains the errno of record_open_event(). `subject` is such as "process 12". Always false. */
bool record_open_failed(const char *event, const char *subject, long paranoia_needed,
                        whet_error *err);

/* As record_open_failed(), for an event on one of this user's processes. */
bool record_open_failed_in(const char *event, pid_t pid, whet_error *err);
