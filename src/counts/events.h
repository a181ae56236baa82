/* SPDX-License-Identifier: MIT
 * Which events' samples tell how often code ran, and which may be added up. */
#pragma once

#include "perf/data/event_names.h"
#include "perf/data/events.h"

/* How evenly an event's samples fall on what a program executes. Higher is better. */
enum event_evenness {
    EVENT_UNEVEN, /* Happens only in some code, as a cache miss or a misprediction does. */
    EVENT_UNKNOWN,
    EVENT_BY_PROGRESS, /* Time or instructions. */
    EVENT_BY_BRANCHES,
};

/* What an event counts, such as "cycles", without its kind of core or modifiers. Events of one
 * quantity can be added up, since their periods have one unit. The text is printable ASCII. */
struct perf_measure event_quantity(const struct perf_event *event);

enum event_evenness event_evenness(const char *quantity);

/* Picks the most even quantity that has samples, or among equals the one with the most, and sets
 * `chosen` for its events. `samples` and `chosen` have an item for each event. Samples without
 * branches must measure time, so for them an event that counts branches ranks as unknown. */
bool events_choose(const struct perf_events *events, const uint64_t *samples, bool have_branches,
                   bool *chosen, whet_error *err);
