/* SPDX-License-Identifier: MIT
 * The memory that the recorder and the tracer share. The tracer never waits for the recorder, since
 * the program may be waiting for the tracer. Nor does it drop a record: what finds no room stays in
 * the tracer's outbox, and no more samples are begun until that is empty. */
#pragma once

#include "os/system.h"
#include "perf/data/encode.h"
#include "record/sources/events/ring.h"
#include "record/sources/notes.h"
#include "record/sources/source.h"
#include "runtimes/python/capture.h"

enum {
    CHANNEL_RING_SIZE = 8 << 20,
    CHANNEL_MAX_WARNINGS = 8,
    CHANNEL_PLANS = 1 << 16,
};

struct channel {
    struct perf_event_mmap_page control; /* For `ring`, which works as the kernel's rings do. */
    uint64_t sample_type;
    whet_error error;  /* Why the tracer could not start. */
    uint64_t lost;     /* Samples for which the tracer had no memory. */
    uint64_t cpu_time; /* Of the sampled threads, in nanoseconds. It is set at the end. */
    struct trace_totals totals;
    size_t warning_count;
    char warnings[CHANNEL_MAX_WARNINGS][512];
    /* The recorder writes these, each at its process's id modulo their number. A torn one only
     * spoils a capture. */
    struct channel_plan {
        _Atomic uint32_t pid;
        struct python_plan plan;
    } plans[CHANNEL_PLANS];
    uint8_t ring[CHANNEL_RING_SIZE];
};

/* A function for whet_warnings. It keeps the first few distinct messages. */
void channel_warn(void *context, const char *message);

void channel_set_plan(struct channel *channel, uint32_t pid, const struct python_plan *plan);

/* It is zeroed if the process has none. */
struct python_plan channel_plan_of(const struct channel *channel, pid_t pid);

/* The records that have yet to enter the ring. Of a new one, set only `channel`. */
struct outbox {
    struct channel *channel;
    struct encoder encoded; /* A record's notes are put here just before outbox_add(). */
    VEC(size_t) ends;       /* Of each record in `encoded`. A record and its notes stay together. */
    size_t sent;            /* How many of the records are in the ring. */
    struct python_capturer *capturer; /* NULL until a process has a plan. */
};

/* False if memory ran out. The record's notes are then dropped too. */
bool outbox_add(struct outbox *outbox, const struct stream_record *record);

/* Puts a NOTE_MEMORY, unless `memory` is empty. */
void note_put_memory(struct encoder *out, uint64_t address, whet_bytes memory);

/* Does so before the next record. */
static inline void outbox_put_memory(struct outbox *outbox, uint64_t address, whet_bytes memory)
{
    note_put_memory(&outbox->encoded, address, memory);
}

/* The result lasts until the next. It is empty if the plan has no `runtime`. */
whet_bytes outbox_capture(struct outbox *outbox, const struct python_subject *subject);

/* Adds a NOTE_WAIT, which counts as a record. */
void outbox_add_wait(struct outbox *outbox, const struct wait_note *wait);

/* Moves records to the ring for as long as they fit. True if none is left. */
bool outbox_flush(struct outbox *outbox);

void outbox_free(struct outbox *outbox);
