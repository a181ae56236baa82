/* SPDX-License-Identifier: MIT
 * Which events' samples tell how often code ran, and which may be added up. */
#pragma once

#include "perf/data/event_names.h"
#include "perf/data/events.h"

/* How evenly an event's samples fall on what a program executes. Higher is better. */
enum event_evenness {
    EVENT_UNEVEN, /* It happens only in some code, as a miss of a cache or a misprediction does. */
    EVENT_UNKNOWN,
    EVENT_BY_PROGRESS, /* Time or instructions. */
    EVENT_BY_BRANCHES,
};

/* What the event counts, whatever the kind of core and the modifiers. Events of one quantity add
 * up, and their periods have one unit. The text has only printable ASCII. */
struct perf_measure event_quantity(const struct perf_event *event);

enum event_evenness event_evenness(const char *quantity);

/* Sets `chosen` for the events of the evenest quantity that has samples, or among equals for those
 * of the one with the most. Both arrays have an item for each event. Samples without branches are
 * to measure time, so for them a count of branches is no better than an unknown event. */
bool events_choose(const struct perf_events *events, const uint64_t *samples, bool have_branches,
                   bool *chosen, whet_error *err);
