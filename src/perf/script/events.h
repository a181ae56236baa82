/* SPDX-License-Identifier: MIT
 * What perf script text tells of its recording: in the comments of `--header`, and by the names of
 * its samples' events. */
#pragma once

#include "perf/data/metadata.h"

/* The events that the text has named. Set `metadata`, zero the rest, and free `names` later. */
struct script_events {
    struct perf_metadata *metadata;
    struct strings names; /* The id of an event's name is the event's index plus one. */
    uint32_t latest;      /* The id of the name that was found last. */
};

/* Adds a nameless event 0, since other records may refer to it before the first sample. */
bool script_events_open(struct script_events *events, whet_error *err);

/* Takes in a line that starts with '#'. */
bool script_events_read_comment(struct script_events *events, whet_bytes line, whet_error *err);

/* Finds or adds the event. An empty name means the only event there is, or else "unknown". */
bool script_events_find(struct script_events *events, whet_bytes name, uint32_t *event,
                        whet_error *err);
