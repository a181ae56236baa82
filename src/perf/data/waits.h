/* SPDX-License-Identifier: MIT
 * How perf.data holds a recording of wall-clock time. After its clock come four more events, one
 * for each `enum stream_role`. They are software events whose `config1` has a tag and the role, and
 * whose samples have a `struct stream_wait` as their raw data. docs/waiting.md has the layout. */
#pragma once

#include "perf/data/events.h"

enum {
    PERF_WAIT_SIZE = 52,
};

/* Adds those events, in the order of their roles, with the stacks that the first event has. */
bool perf_waits_add_events(struct perf_events *events, whet_error *err);

enum stream_role perf_waits_role(const struct perf_event_attr *attr);

/* In our byte order. The result borrows `room`. */
whet_bytes perf_wait_encode(const struct stream_wait *wait, uint8_t room[PERF_WAIT_SIZE]);

/* What short data lacks is zero. */
struct stream_wait perf_wait_decode(whet_bytes raw, bool swap);
