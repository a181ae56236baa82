/* SPDX-License-Identifier: MIT
 * What perf script text tells of its recording: in the comments of `--header`, and by the names of
 * its samples' events. */
#pragma once

#include "perf/data/metadata.h"

/* Set `metadata` and zero the rest. */
struct script_events {
    struct perf_metadata *metadata;
    struct strings names; /* Event 0 has id 1. */
    uint32_t latest;      /* The id of the name that was found last. */
};

/* Adds event 0, which records need before any sample has named it. */
bool script_events_open(struct script_events *events, whet_error *err);

/* Takes in a line that starts with '#'. */
bool script_events_read_comment(struct script_events *events, whet_bytes line, whet_error *err);

/* Finds or adds the event. An empty name means the only event there is, or else "unknown". */
bool script_events_find(struct script_events *events, whet_bytes name, uint32_t *event,
                        whet_error *err);

void script_events_free(struct script_events *events);
