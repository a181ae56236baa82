/* SPDX-License-Identifier: MIT
 * Runs the pipeline on a thread of its own.
 *
 * A small ring fills in 7 ms, and saving a large binary takes far longer than that. So the thread
 * that empties the rings does nothing else, and hands the records over. */
#pragma once

#include <pthread.h>

#include "record/pipeline.h"

struct handoff_round {
    size_t end; /* In `records`. */
    uint64_t time;
};

struct handoff_batch {
    byte_buffer records;
    VEC(struct handoff_round) rounds;
};

struct handoff {
    struct pipeline *pipeline;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t filled;
    struct handoff_batch waiting;
    bool closing, failed;
    whet_error error;
};

bool handoff_start(struct handoff *handoff, struct pipeline *pipeline, whet_error *err);

/* Appends the records that are waiting in the rings. */
typedef bool handoff_source(void *context, byte_buffer *out, whet_error *err);

/* Empties the rings into a round. With 256 MiB waiting it leaves them be, unless this is the
 * `last` time, and the kernel counts what it loses. False if the pipeline has failed. */
bool handoff_drain(struct handoff *handoff, handoff_source *drain, void *context, uint64_t time,
                   bool last, whet_error *err);

/* Waits until the pipeline has taken everything, and ends the thread. */
bool handoff_finish(struct handoff *handoff, whet_error *err);
