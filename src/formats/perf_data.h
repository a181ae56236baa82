/* SPDX-License-Identifier: MIT
 * Reads perf.data into a profile. */
#pragma once

#include "base/input.h"
#include "elf/search/locate.h"
#include "profile/profile.h"
#include "stream/tasks.h"

/* Whether an input that starts with these bytes, 8 or more, is perf.data. */
bool profile_is_perf_data(whet_bytes start);

/* A sample on its way into the profile. Its pointers last for the call. */
struct import_sample {
    const struct perf_record *record; /* Unwound. */
    const struct perf_event_attr *attr;
    const struct perf_tasks *tasks;
    const struct perf_task *process;
    uint32_t stack, labels;
};

/* Sees each sample in time order, for output that needs more than the profile's sums. */
struct import_watcher {
    bool (*see)(void *context, const struct import_sample *sample, whet_error *err);
    void *context;
    VEC(uint32_t) events; /* Set at the end: the profile's event for each of the recording's. */
};

/* Adds the recording's samples, with addresses for profile_symbolize() to name. Stack copies are
 * unwound, and with `stitch` those that are too short are finished from the thread's other samples.
 * Every event of the recording is added, in its order, also one without samples.
 * `watcher` may be NULL. */
bool profile_import_perf(struct profile *profile, struct input *in, const struct elf_search *search,
                         bool stitch, struct import_watcher *watcher, const whet_warnings *warnings,
                         whet_error *err);
