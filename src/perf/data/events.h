/* SPDX-License-Identifier: MIT
 * The events of a recording, and where the records of each event keep their id and time. */
#pragma once

#include "base/arena.h"
#include "base/cursor.h"
#include "base/table.h"
#include "perf/data/format.h"
#include "stream/stream.h"

enum {
    PERF_MAX_EVENTS = 1 << 16,
};

/* Where a record has its id and its time. Places are counted in 8-byte words from 1: from the start
 * of a sample's body, and from the end of any other record. 0 means that the field is absent. */
struct perf_places {
    uint8_t id, time;
};

struct perf_event {
    struct perf_event_attr attr;
    const char *name;
    struct perf_places in_sample, in_trailer;
    uint8_t trailer_size; /* The bytes of the sample_id fields that end each record but a sample. */
};

/* The kernel gives an event an id for each processor and thread that it is opened on. */
struct perf_event_id {
    uint64_t id;
    uint32_t event;
};

/* The events of one recording. Zeroed, there are none. */
struct perf_events {
    VEC(struct perf_event) list;
    struct stream_header header; /* The same events, as the stream describes them. */
    VEC(struct perf_event_id) ids;
    bool swap;           /* The records' byte order is not ours. */
    bool charges_kernel; /* Time in the kernel adds to the weight of the code that called it. */
    struct table id_index;
    struct arena names;
};

/* Reads a string of a feature section: its padded size, and then its text. */
static inline whet_bytes perf_read_string(struct cursor *c)
{
    return bytes_until_nul(cursor_take(c, cursor_u32(c)));
}

/* Reads an attribute of `size` bytes, which may be larger or smaller than our struct. */
struct perf_event_attr perf_attr_read(struct cursor *c, uint64_t size);

/* Adds an event, with the name that perf would give it by default. */
bool perf_events_add(struct perf_events *events, const struct perf_event_attr *attr,
                     whet_error *err);

bool perf_events_add_id(struct perf_events *events, uint32_t event, uint64_t id, whet_error *err);

/* Names the event, and refreshes its entry in `header`. An empty name changes nothing. */
bool perf_events_rename(struct perf_events *events, uint32_t event, whet_bytes name,
                        whet_error *err);

bool perf_events_find(const struct perf_events *events, uint64_t id, uint32_t *event);

/* Finds the event that a kernel record belongs to, and its time or 0, without decoding the rest. */
bool perf_events_identify(const struct perf_events *events, uint32_t type, whet_bytes body,
                          uint32_t *event, uint64_t *time);

void perf_events_free(struct perf_events *events);
