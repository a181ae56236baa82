/* SPDX-License-Identifier: MIT
 * Counts that are still apart by their unit.
 *
 * A hardware sample stands for as many events as its period says, so its branches weigh that much.
 * Such weights add up exactly, but only within one event, and are far too large for a compiler.
 * So each event has a part, and only the last step divides it by its mean period. */
#pragma once

#include "counts/counts.h"
#include "stream/periods.h"

struct event_counts {
    /* What the periods count. Empty for the part in which every sample weighs 1. */
    const char *event;
    struct stream_periods periods; /* Zeroed in that part. */
    struct counts counts;
};

/* Zeroed, it is empty. */
struct counts_by_event {
    VEC(struct event_counts *) list; /* In the order of their events' names. */
    struct arena arena;
};

enum {
    COUNTS_MAX_EVENTS = 1024,
};

/* Adds the part if need be. It lasts as long as `by_event`. NULL on failure. */
struct event_counts *counts_of_event(struct counts_by_event *by_event, whet_bytes event,
                                     whet_error *err);

/* Moves every part into `sum`, which is zeroed, as counts of samples. One of an uneven event is
 * left out, with a warning, unless there is nothing better. */
bool counts_sum_events(struct counts_by_event *by_event, struct counts *sum,
                       const whet_warnings *warnings, whet_error *err);

/* Suits CLEANUP(). */
void counts_by_event_free(struct counts_by_event *by_event);
