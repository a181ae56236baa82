/* SPDX-License-Identifier: MIT
 * Counts that are kept apart for each event, because their units differ.
 *
 * A hardware sample stands for as many events as its period says, so its branches weigh that much.
 * Such weights add up exactly, but only within one event, and are far too large for a compiler. So
 * only the last step divides each event's counts by its mean period, and sums them. */
#pragma once

#include "counts/counts.h"
#include "stream/periods.h"

struct event_counts {
    /* What the periods count. Empty for the counts in which every sample weighs 1. */
    const char *event;
    struct stream_periods periods; /* Zeroed if `event` is empty. */
    struct counts counts;
};

/* The counts of each event. Zeroed, it is empty. */
struct counts_by_event {
    VEC(struct event_counts *) list; /* In the order of their events' names. */
    struct arena arena;
};

enum {
    COUNTS_MAX_EVENTS = 1024,
};

/* Finds an event's counts, or adds empty ones. They last as long as `by_event`. NULL on failure. */
struct event_counts *counts_of_event(struct counts_by_event *by_event, whet_bytes event,
                                     whet_error *err);

/* Scales each event's counts to numbers of samples and moves them into `sum`, which starts zeroed.
 * An uneven event (see counts/events.h) gets a warning, and is left out if any other has ranges. */
bool counts_sum_events(struct counts_by_event *by_event, struct counts *sum,
                       const whet_warnings *warnings, whet_error *err);

void counts_by_event_free(struct counts_by_event *by_event);
