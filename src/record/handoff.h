/* SPDX-License-Identifier: MIT
 * Runs the pipeline on a thread of its own.
 *
 * A small ring fills in 7 ms, and saving a large binary takes far longer than that. So the thread
 * that drains the source does nothing else, and hands the records over. */
#pragma once

#include <pthread.h>

#include "record/pipeline.h"
#include "record/sources/source.h"

/* The records of one drain of the source. */
struct handoff_round {
    size_t end; /* An offset in the batch's `records`. */
    uint64_t time;
};

struct handoff_batch {
    byte_buffer records;
    VEC(struct handoff_round) rounds;
};

/* A change of files. The members are the arguments of pipeline_rotate(). */
struct handoff_rotation {
    int fd;
    const char *name;
    const uint64_t *lost;
    struct record_totals totals;
};

struct handoff {
    struct pipeline *pipeline; /* NULL unless the thread is running. */
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t filled;
    struct handoff_batch waiting;
    struct handoff_rotation *rotation; /* Asked for and not yet done; or NULL. */
    bool closing, failed;
    whet_error error;
};

bool handoff_start(struct handoff *handoff, struct pipeline *pipeline, whet_error *err);

/* Drains the source for the pipeline. While 256 MiB are waiting it leaves the source to count what
 * is lost, unless this is the `last` time. False if the pipeline has failed. */
bool handoff_drain(struct handoff *handoff, struct source *source, bool last, whet_error *err);

/* Has the pipeline change files along with the next drain, and returns at once. `rotation` belongs
 * to the pipeline's thread for as long as handoff_is_rotating(). */
void handoff_rotate(struct handoff *handoff, struct handoff_rotation *rotation);

/* Stays true if the pipeline fails, which handoff_drain() reports. */
bool handoff_is_rotating(struct handoff *handoff);

/* Waits until the pipeline has taken everything, and ends the thread, if that is running. */
bool handoff_finish(struct handoff *handoff, whet_error *err);
