/* SPDX-License-Identifier: MIT
 * What the readers of perf.data and of perf script text share. Both know an event's name and unit
 * only at the end of their input, so until then they sum samples apart from the profile. */
#pragma once

#include "formats/load.h"
#include "perf/data/metadata.h"

struct thread_labels {
    struct profile_task task;
    uint32_t labels;
};

struct perf_sums {
    struct profile *profile;
    struct profile *apart; /* Holds the sums until the end, by the recording's event numbers. */
    struct perf_metadata metadata;
    VEC(uint32_t) events; /* At the end: the profile's event for each of the recording's. */

    /* Private. */
    bool keeps_times;
    size_t times_before;
    uint64_t first_time, last_time;
    VEC(struct losses) losses;
    struct thread_labels recent[256]; /* By the low bits of the tid. */
};

/* `sums` must be freed even if this fails. */
bool perf_sums_open(struct perf_sums *sums, struct profile *profile,
                    const struct load_options *options, whet_error *err);

/* Interns a thread's labels in `in`, which must be the same profile in every call. */
bool perf_sums_label(struct perf_sums *sums, struct profile *in, uint32_t pid, uint32_t tid,
                     whet_bytes process_name, whet_bytes thread_name, uint32_t *labels,
                     whet_error *err);

/* A `time` of 0 is unknown. */
bool perf_sums_add(struct perf_sums *sums, struct profile_sample sample, uint64_t time,
                   whet_error *err);

/* Takes a STREAM_LOST record. */
bool perf_sums_add_loss(struct perf_sums *sums, const struct stream_record *record,
                        whet_error *err);

/* Gives the profile every event of the recording, in order, then the sums and the recording's
 * description. `format` is the name of the input's format. */
bool perf_sums_finish(struct perf_sums *sums, const char *format, whet_error *err);

void perf_sums_free(struct perf_sums *sums);
