/* SPDX-License-Identifier: MIT
 * The worker pool: runs the independent items of a batch side by side. */
#pragma once

#include "base/error.h"

/* `workers` includes the calling thread; 0 means one for each processor that we may run on. Threads
 * start when a batch first needs them. Only the opening thread and the pool's jobs may use it. */
struct pool *pool_open(unsigned workers, whet_error *err);

/* `worker` is below pool_workers(), and no two running items of a batch have the same value, so it
 * can index arenas and caches. */
typedef bool pool_job(void *context, size_t index, unsigned worker, whet_error *err);

/* Runs `job` for each index below `count`, starting them in order, and waits for them. Index 0
 * runs on the calling thread. After a failure no more are started, and `err` is that of the lowest
 * index that failed. A job may run a batch of its own. With a NULL pool, everything runs on the
 * calling thread as worker 0. */
bool pool_run(struct pool *pool, size_t count, pool_job *job, void *context, whet_error *err);

unsigned pool_workers(const struct pool *pool);

void pool_close(struct pool *pool);
DEFINE_CLEANUP(struct pool, pool_close)
