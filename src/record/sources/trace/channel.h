/* SPDX-License-Identifier: MIT
 * The memory that the recorder and the tracer's process share. The tracer never waits for the
 * recorder, since the program may be waiting for the tracer. */
#pragma once

#include "os/system.h"
#include "perf/data/encode.h"
#include "record/sources/events/ring.h"
#include "record/sources/source.h"

enum {
    CHANNEL_RING_SIZE = 8 << 20,
    CHANNEL_MAX_WARNINGS = 8,
};

struct channel {
    struct perf_event_mmap_page control; /* For `ring`, which works as the kernel's rings do. */
    uint64_t sample_type;
    whet_error error; /* Why the tracer could not start. */
    uint64_t lost;    /* Samples that found no room in the ring. */
    struct trace_totals totals;
    size_t warning_count;
    char warnings[CHANNEL_MAX_WARNINGS][512];
    /* A bit for each process that a trigger could leave stopped, were the tracer to die. */
    uint8_t at_risk[SYSTEM_PID_LIMIT / 8];
    uint8_t ring[CHANNEL_RING_SIZE];
};

/* Passes on `count` encoded samples, or counts them as lost. */
void channel_send_samples(struct channel *channel, whet_bytes encoded, size_t count);

/* Passes on any record but a sample. False if even the eighth of the ring kept for it is full. */
bool channel_send(struct channel *channel, const struct stream_record *record);

/* A function for whet_warnings. It keeps the first few distinct messages. */
void channel_warn(void *context, const char *message);

void channel_set_at_risk(struct channel *channel, pid_t pid, bool at_risk);
