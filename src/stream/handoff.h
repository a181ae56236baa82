/* SPDX-License-Identifier: MIT
 * Hands blocks of memory from one job to another, in order, so that two stages of a stream can run
 * side by side. If the pool has no worker to spare, the sender does the receiver's work too. */
#pragma once

#include "base/pool.h"

struct handoff;

struct handoff_stages {
    /* Runs once. It sends items through `handoff`. */
    bool (*send)(void *context, struct handoff *handoff, whet_error *err);
    /* Runs for each item, one at a time, on any thread. The item lasts for the call. */
    bool (*receive)(void *context, void *item, whet_error *err);
    void *context;
};

/* A failure of the receiver comes first, since it is of an earlier item. */
bool handoff_run(const struct handoff_stages *stages, struct pool *pool, whet_error *err);

/* Room for the next item, aligned for any type, to be filled before the next call. NULL on failure,
 * which may be the receiver's. */
void *handoff_add(struct handoff *handoff, size_t size, whet_error *err);

/* Waits until every item has been received, so that the sender may touch the receiver's data. */
bool handoff_flush(struct handoff *handoff, whet_error *err);
