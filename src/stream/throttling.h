/* SPDX-License-Identifier: MIT
 * Sums up throttling: the kernel pauses an event, until the next timer tick, once it has taken that
 * tick's part of kernel.perf_event_max_sample_rate. */
#pragma once

#include "perf/data/record.h"

/* Zeroed, it has seen no record. */
struct perf_throttling {
    uint64_t pauses;

    /* Private. */
    uint64_t samples, nanoseconds;
    double missed;
    bool has_unknown_rate;
    VEC(struct perf_pause) streams;
    struct table stream_index;
};

bool perf_throttling_note_change(struct perf_throttling *throttling,
                                 const struct perf_events *events, const struct perf_record *record,
                                 whet_error *err);

static inline bool perf_record_is_throttling(uint32_t type)
{
    return type == PERF_RECORD_THROTTLE || type == PERF_RECORD_UNTHROTTLE;
}

/* Takes in a stream's records, in time order. */
static inline bool perf_throttling_note(struct perf_throttling *throttling,
                                        const struct perf_events *events,
                                        const struct perf_record *record, whet_error *err)
{
    throttling->samples += record->type == PERF_RECORD_SAMPLE;
    return !perf_record_is_throttling(record->type) ||
           perf_throttling_note_change(throttling, events, record, err);
}

/* Tells how much of the recording called `name` was affected, if any was, and the remedy. */
void perf_throttling_warn(const struct perf_throttling *throttling, const char *name,
                          const whet_warnings *warnings);

void perf_throttling_free(struct perf_throttling *throttling);
