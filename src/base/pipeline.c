/* SPDX-License-Identifier: MIT
 * The slots form a ring. The calling thread consumes, so that its state stays in one processor's
 * cache, and prepares an item itself whenever it would otherwise wait. */
#include "base/pipeline.h"

#include <pthread.h>

enum {
    MAX_WORKERS = 16, /* More would only wait for the consumer. */
    MAX_SLOTS = MAX_WORKERS + 2,
};

struct run {
    const struct pipeline *steps;
    size_t slots;
    pthread_mutex_t lock;
    pthread_cond_t became_ready, may_fetch;
    uint64_t fetched, consumed;
    uint64_t end;       /* No item from this one on is consumed. UINT64_MAX until it is known. */
    whet_error failure; /* Of the item `end`, if it exists. */
    bool is_fetching;
    bool is_ready[MAX_SLOTS];
};

static size_t workers_of(const struct pool *pool)
{
    return MIN(pool_workers(pool), (unsigned)MAX_WORKERS);
}

size_t pipeline_slots(const struct pool *pool)
{
    return workers_of(pool) == 1 ? 1 : workers_of(pool) + 2;
}

static void end_at(struct run *run, uint64_t item, const whet_error *failure)
{
    if (item < run->end) {
        run->end = item;
        run->failure = *failure;
    }
    pthread_cond_broadcast(&run->may_fetch);
}

static bool can_fetch(const struct run *run)
{
    return !run->is_fetching && run->fetched < run->end &&
           run->fetched - run->consumed < run->slots;
}

/* Fetches and prepares one item. The lock is held before and after. */
static void produce(struct run *run)
{
    const struct pipeline *steps = run->steps;
    uint64_t item = run->fetched++;
    size_t slot = item % run->slots;
    whet_error err;
    bool is_end = false;
    run->is_fetching = true;
    pthread_mutex_unlock(&run->lock);
    bool ok = steps->fetch(steps->context, slot, &is_end, &err);
    pthread_mutex_lock(&run->lock);
    run->is_fetching = false;
    if (ok && !is_end) {
        if (can_fetch(run)) {
            pthread_cond_signal(&run->may_fetch);
            pthread_cond_signal(&run->became_ready);
        }
        pthread_mutex_unlock(&run->lock);
        ok = !steps->prepare || steps->prepare(steps->context, slot, &err);
        pthread_mutex_lock(&run->lock);
    }
    if (!ok || is_end)
        end_at(run, item, ok ? &(whet_error){0} : &err);
    run->is_ready[slot] = true;
    pthread_cond_signal(&run->became_ready);
}

static void consume(struct run *run, size_t slot)
{
    whet_error err;
    pthread_mutex_unlock(&run->lock);
    bool ok = run->steps->consume(run->steps->context, slot, &err);
    pthread_mutex_lock(&run->lock);
    if (!ok) {
        end_at(run, run->consumed, &err);
        return;
    }
    run->is_ready[slot] = false;
    run->consumed++;
    pthread_cond_signal(&run->may_fetch);
}

static bool work(void *context, size_t index, unsigned worker, whet_error *err)
{
    (void)worker;
    (void)err;
    struct run *run = context;
    bool is_consumer = index == 0;
    pthread_mutex_lock(&run->lock);
    while ((is_consumer ? run->consumed : run->fetched) < run->end) {
        size_t next = run->consumed % run->slots;
        if (is_consumer && run->is_ready[next])
            consume(run, next);
        else if (can_fetch(run))
            produce(run);
        else
            pthread_cond_wait(is_consumer ? &run->became_ready : &run->may_fetch, &run->lock);
    }
    pthread_mutex_unlock(&run->lock);
    return true;
}

bool pipeline_run(const struct pipeline *pipeline, struct pool *pool, whet_error *err)
{
    struct run run = {.steps = pipeline,
                      .slots = MIN(pipeline->slots ?: SIZE_MAX, pipeline_slots(pool)),
                      .lock = PTHREAD_MUTEX_INITIALIZER,
                      .became_ready = PTHREAD_COND_INITIALIZER,
                      .may_fetch = PTHREAD_COND_INITIALIZER,
                      .end = UINT64_MAX};
    pool_run(pool, MIN(workers_of(pool), run.slots), work, &run, err);
    if (run.failure.status != WHET_OK)
        *err = run.failure;
    return run.failure.status == WHET_OK;
}
