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

/* What a sum in `apart` is of. The recording's own events follow these, in their order. */
enum perf_sum {
    PERF_SUM_WALL,
    PERF_SUM_CPU,
    PERF_SUM_FIRST_EVENT,
};

struct perf_sums {
    struct profile *profile;
    struct profile *apart; /* Holds the sums until the end, by `enum perf_sum`. */
    struct perf_metadata metadata;
    VEC(uint32_t) events; /* At the end: the profile's event for each kind of sum. */
    /* Set these before the end. Without the first, the sums of wall-clock time are dropped. With
     * the second, the recording's own events are. */
    bool has_wall, has_only_wall;
    uint64_t first_time, last_time; /* Of all samples so far. */

    /* Private. */
    const struct load_options *options;
    size_t times_before;
    bool has_range, dropped_untimed;
    uint64_t since, until; /* Set with `first_time`. */
    uint64_t out_of_range;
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

/* Call it with the time of each sample, in order. */
void perf_sums_see(struct perf_sums *sums, uint64_t time);

/* Whether a sample is within the options' range of time. With a `length`, it lasts that long, and
 * is cut to the part that is. */
bool perf_sums_clip(struct perf_sums *sums, uint64_t *time, uint64_t *length);

/* The sample's event is an `enum perf_sum`. */
bool perf_sums_add(struct perf_sums *sums, struct profile_sample sample, uint64_t time,
                   whet_error *err);

/* Takes a STREAM_LOST record. */
bool perf_sums_add_loss(struct perf_sums *sums, const struct stream_record *record,
                        whet_error *err);

/* Gives the profile every event of the recording, in order, then the sums and the recording's
 * description. `name` is the input's, and `format` its format's. */
bool perf_sums_finish(struct perf_sums *sums, const char *name, const char *format,
                      whet_error *err);

void perf_sums_free(struct perf_sums *sums);
