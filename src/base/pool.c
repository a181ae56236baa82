/* SPDX-License-Identifier: MIT
 * One lock guards a list of open batches, so an item should be worth some microseconds. */
#include "base/pool.h"

#include <pthread.h>
#include <sched.h>

#include "base/memory.h"

enum {
    MAX_WORKERS = 256,
};

struct batch {
    struct batch *next;
    const struct batch *parent; /* The batch whose job started this one. */
    pool_job *job;
    void *context;
    size_t count, started, finished;
    size_t failed; /* The lowest index that failed, or SIZE_MAX. */
    whet_error *err;
};

struct pool {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct batch *batches; /* Newest first. */
    bool closing;
    unsigned workers, thread_count, numbered;
    pthread_t threads[MAX_WORKERS];
};

static _Thread_local unsigned this_worker;
static _Thread_local const struct batch *this_batch;

/* A batch with items left. A thread that waits for `ancestor` takes only that batch's own
 * work, since other work might need a lock that the thread holds. */
static struct batch *find_work(const struct pool *pool, const struct batch *ancestor)
{
    for (struct batch *batch = pool->batches; batch; batch = batch->next) {
        const struct batch *above = batch;
        while (above && above != ancestor)
            above = above->parent;
        if (above == ancestor && batch->started < batch->count)
            return batch;
    }
    return NULL;
}

/* Called with the lock held. */
static void work_or_wait(struct pool *pool, const struct batch *ancestor)
{
    struct batch *batch = find_work(pool, ancestor);
    if (!batch) {
        pthread_cond_wait(&pool->changed, &pool->lock);
        return;
    }
    size_t index = batch->started++;
    pthread_mutex_unlock(&pool->lock);
    const struct batch *outer = this_batch;
    this_batch = batch;
    whet_error err;
    bool ok = batch->job(batch->context, index, this_worker, &err);
    this_batch = outer;
    pthread_mutex_lock(&pool->lock);
    if (!ok && index < batch->failed) {
        batch->failed = index;
        batch->count = batch->started;
        *batch->err = err;
    }
    if (++batch->finished == batch->count)
        pthread_cond_broadcast(&pool->changed);
}

static void *serve(void *context)
{
    struct pool *pool = context;
    pthread_mutex_lock(&pool->lock);
    this_worker = ++pool->numbered;
    while (!pool->closing)
        work_or_wait(pool, NULL);
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

/* If a thread cannot be started, the others do its share. */
static void start_threads(struct pool *pool, size_t wanted)
{
    for (; wanted > 0 && pool->thread_count + 1 < pool->workers; wanted--, pool->thread_count++)
        if (pthread_create(&pool->threads[pool->thread_count], NULL, serve, pool) != 0)
            return;
}

bool pool_run(struct pool *pool, size_t count, pool_job *job, void *context, whet_error *err)
{
    if (pool_workers(pool) == 1 || count < 2) {
        for (size_t index = 0; index < count; index++)
            if (!job(context, index, 0, err))
                return false;
        return true;
    }
    pthread_mutex_lock(&pool->lock);
    struct batch batch = {pool->batches, this_batch, job, context, count, 0, 0, SIZE_MAX, err};
    pool->batches = &batch;
    start_threads(pool, count - 1);
    pthread_cond_broadcast(&pool->changed);
    while (batch.finished < batch.count)
        work_or_wait(pool, &batch);
    struct batch **link = &pool->batches;
    while (*link != &batch)
        link = &(*link)->next;
    *link = batch.next;
    pthread_mutex_unlock(&pool->lock);
    return batch.failed == SIZE_MAX;
}

struct pool *pool_open(unsigned workers, whet_error *err)
{
    struct pool *pool = heap_new(struct pool, 1, err);
    if (!pool)
        return NULL;
    cpu_set_t allowed;
    if (workers == 0)
        workers = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                      ? (unsigned)CPU_COUNT(&allowed)
                      : MAX_WORKERS;
    pool->workers = MIN(workers, (unsigned)MAX_WORKERS);
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->changed, NULL);
    return pool;
}

unsigned pool_workers(const struct pool *pool)
{
    return pool ? pool->workers : 1;
}

void pool_close(struct pool *pool)
{
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->closing = true;
    pthread_cond_broadcast(&pool->changed);
    pthread_mutex_unlock(&pool->lock);
    for (unsigned i = 0; i < pool->thread_count; i++)
        pthread_join(pool->threads[i], NULL);
    pthread_cond_destroy(&pool->changed);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}
