/* SPDX-License-Identifier: MIT
 * Opens a perf event, and explains the kernel's refusals with their remedies. */
#pragma once

#include "perf/data/events.h"

/* The highest kernel.perf_event_paranoid that lets an ordinary user sample user space, the kernel,
 * and the whole system. */
enum {
    RECORD_PARANOIA_FOR_USER = 2,
    RECORD_PARANOIA_FOR_KERNEL = 1,
    RECORD_PARANOIA_FOR_SYSTEM = 0,
};

/* The fields that begin every sample, and end every other record. */
#define RECORD_SAMPLE_HEAD                                                                         \
    (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU)

/* What read() gives for an event, together with the copies that threads have inherited. */
struct reading {
    uint64_t count;
    uint64_t lost; /* Records that the kernel skipped or had no room for, from Linux 6.0 on. */
};

/* Zero if the event cannot be read. */
struct reading record_read_event(int fd);

/* As perf_event_open(2). The descriptor is closed on exec. */
int record_open_event(const struct perf_event_attr *attr, int thread, int cpu, unsigned long flags);

/* Puts the errno of record_open_event() into words, and returns false. `subject` is what was to be
 * sampled, such as "a cgroup". */
bool record_open_failed(const char *event, const char *subject, long paranoia_needed,
                        whet_error *err);

/* As record_open_failed(), for an event on one of this user's processes. */
bool record_open_failed_in(const char *event, pid_t pid, whet_error *err);
