/* SPDX-License-Identifier: MIT
 * A ring of batches. The two threads meet once for each batch. */
#include "stream/handoff.h"

#include <pthread.h>
#include <stddef.h>

#include "base/memory.h"

enum {
    BATCH_SIZE = 64 << 10,
    BATCH_COUNT = 8,
    /* A thread that has had to wait sleeps until this many batches are ready, to wake less often.
     */
    WAKING_COUNT = BATCH_COUNT / 2,
    PREFIX_SIZE = _Alignof(max_align_t), /* Before each item; it holds the distance to the next. */
    CACHE_LINE = 64,
};

struct batch {
    _Alignas(CACHE_LINE) byte_buffer items;
};

struct handoff {
    struct batch batches[BATCH_COUNT];
    const struct handoff_stages *stages;
    bool sender_is_receiving;
    pthread_mutex_t lock;
    pthread_cond_t has_work, has_room;
    size_t sent, received; /* Counts of batches. The one after those sent is being filled. */
    bool has_receiver, has_ended, has_failed;
    whet_error failure;
};

/* Called with the lock held, as is the next function. After a failure, batches are discarded. */
static void receive_batch(struct handoff *h)
{
    byte_buffer *items = &h->batches[h->received % BATCH_COUNT].items;
    const struct handoff_stages *stages = h->stages;
    bool ok = !h->has_failed;
    pthread_mutex_unlock(&h->lock);
    for (size_t at = 0, step; ok && at < items->count; at += step) {
        memcpy(&step, items->data + at, sizeof step);
        ok = stages->receive(stages->context, items->data + at + PREFIX_SIZE, &h->failure);
    }
    items->count = 0;
    pthread_mutex_lock(&h->lock);
    h->has_failed = !ok;
    h->received++;
}

/* While the sender receives, the receiver's job may start, but must not begin its work. */
static void wait_until(struct handoff *h, size_t unreceived)
{
    pthread_cond_signal(&h->has_work);
    while (h->sent - h->received > unreceived) {
        if (h->has_receiver) {
            pthread_cond_wait(&h->has_room, &h->lock);
            continue;
        }
        h->sender_is_receiving = true;
        receive_batch(h);
        h->sender_is_receiving = false;
        pthread_cond_signal(&h->has_work);
    }
}

static bool send_batch(struct handoff *h, bool flushes, whet_error *err)
{
    pthread_mutex_lock(&h->lock);
    size_t waiting = ++h->sent - h->received;
    if (flushes || waiting == BATCH_COUNT)
        wait_until(h, flushes ? 0 : BATCH_COUNT - 1);
    else
        pthread_cond_signal(&h->has_work);
    bool ok = !h->has_failed;
    if (!ok)
        *err = h->failure;
    pthread_mutex_unlock(&h->lock);
    return ok;
}

void *handoff_add(struct handoff *h, size_t size, whet_error *err)
{
    size_t step = PREFIX_SIZE + (size_t)align_up(size, PREFIX_SIZE);
    byte_buffer *items = &h->batches[h->sent % BATCH_COUNT].items;
    if (items->count > 0 && items->count + step > BATCH_SIZE) {
        if (!send_batch(h, false, err))
            return NULL;
        items = &h->batches[h->sent % BATCH_COUNT].items;
    }
    if (!vec_reserve(items, items->capacity ? step : MAX(step, (size_t)BATCH_SIZE), err))
        return NULL;
    uint8_t *prefix = memcpy(items->data + items->count, &step, sizeof step);
    items->count += step;
    return prefix + PREFIX_SIZE;
}

bool handoff_flush(struct handoff *h, whet_error *err)
{
    return send_batch(h, true, err);
}

static bool run_sender(struct handoff *h, whet_error *err)
{
    bool ok = h->stages->send(h->stages->context, h, err);
    ok = handoff_flush(h, err) && ok;
    pthread_mutex_lock(&h->lock);
    h->has_ended = true;
    pthread_cond_signal(&h->has_work);
    pthread_mutex_unlock(&h->lock);
    return ok;
}

static void run_receiver(struct handoff *h)
{
    pthread_mutex_lock(&h->lock);
    h->has_receiver = true;
    while (!h->has_ended) {
        if (h->sender_is_receiving || h->received == h->sent) {
            pthread_cond_wait(&h->has_work, &h->lock);
            continue;
        }
        receive_batch(h);
        if (h->sent - h->received <= WAKING_COUNT)
            pthread_cond_signal(&h->has_room);
    }
    pthread_mutex_unlock(&h->lock);
}

static bool run_stage(void *context, size_t index, unsigned worker, whet_error *err)
{
    (void)worker;
    if (index == 0)
        return run_sender(context, err);
    run_receiver(context);
    return true;
}

bool handoff_run(const struct handoff_stages *stages, struct pool *pool, whet_error *err)
{
    struct handoff h = {.stages = stages};
    pthread_mutex_init(&h.lock, NULL);
    pthread_cond_init(&h.has_work, NULL);
    pthread_cond_init(&h.has_room, NULL);
    bool ok = pool_run(pool, 2, run_stage, &h, err);
    pthread_cond_destroy(&h.has_room);
    pthread_cond_destroy(&h.has_work);
    pthread_mutex_destroy(&h.lock);
    for (size_t i = 0; i < BATCH_COUNT; i++)
        vec_free(&h.batches[i].items);
    return ok;
}
