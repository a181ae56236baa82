/* SPDX-License-Identifier: MIT
 * Sums up throttling. Once an event has taken a timer tick's share of
 * kernel.perf_event_max_sample_rate, the kernel pauses it until the next tick. */
#pragma once

#include "base/strings.h"
#include "stream/stream.h"

/* The totals of a stream's pauses. It starts zeroed. */
struct throttling {
    uint64_t pauses;

    /* Private. */
    uint64_t samples, nanoseconds;
    double missed; /* An estimate of the samples that the pauses cost. */
    bool has_unknown_rate;
    struct strings ids;           /* The bytes of each throttled event's id. */
    VEC(struct throttled) events; /* By their numbers in `ids`. */
};

bool throttling_note_pause(struct throttling *throttling, const struct stream_event *event,
                           struct stream_throttle throttle, whet_error *err);

/* Takes in a stream's records, in time order. */
static inline bool throttling_note(struct throttling *throttling,
                                   const struct stream_header *header,
                                   const struct stream_record *record, whet_error *err)
{
    throttling->samples += record->kind == STREAM_SAMPLE;
    return record->kind != STREAM_THROTTLE ||
           throttling_note_pause(throttling, &header->events.data[record->event], record->throttle,
                                 err);
}

/* If the recording called `name` was throttled, tells how much, and the remedy. */
void throttling_warn(const struct throttling *throttling, const char *name,
                     const whet_warnings *warnings);

void throttling_free(struct throttling *throttling);
