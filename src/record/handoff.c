/* SPDX-License-Identifier: MIT
 * Two batches change places: one fills while the pipeline works through the other. */
#include "record/handoff.h"

#include <errno.h>

#include "base/clock.h"

enum {
    MOST_WAITING_BYTES = 256 << 20,
};

static void batch_free(struct handoff_batch *batch)
{
    vec_free(&batch->records);
    vec_free(&batch->rounds);
}

static bool process(struct pipeline *pipeline, struct handoff_batch *batch, whet_error *err)
{
    size_t start = 0;
    for (size_t i = 0; i < batch->rounds.count; i++) {
        struct handoff_round round = batch->rounds.data[i];
        whet_bytes up_to_end = {.data = batch->records.data, .size = round.end};
        if (!pipeline_add_round(pipeline, bytes_from(up_to_end, start), round.time, err))
            return false;
        start = round.end;
    }
    batch->records.count = batch->rounds.count = 0;
    return true;
}

static void *serve(void *context)
{
    struct handoff *handoff = context;
    CLEANUP(batch_free) struct handoff_batch batch = {0};
    pthread_mutex_lock(&handoff->lock);
    while (!handoff->failed && (handoff->waiting.rounds.count || !handoff->closing)) {
        if (handoff->waiting.rounds.count == 0) {
            pthread_cond_wait(&handoff->filled, &handoff->lock);
            continue;
        }
        struct handoff_batch empty = batch;
        batch = handoff->waiting;
        handoff->waiting = empty;
        struct handoff_rotation *rotation = handoff->rotation;
        pthread_mutex_unlock(&handoff->lock);
        bool ok = process(handoff->pipeline, &batch, &handoff->error);
        if (ok && rotation)
            ok = pipeline_rotate(handoff->pipeline, rotation->fd, rotation->name, rotation->lost,
                                 &rotation->totals, &handoff->error);
        pthread_mutex_lock(&handoff->lock);
        handoff->failed = !ok;
        if (ok && rotation)
            handoff->rotation = NULL;
    }
    pthread_mutex_unlock(&handoff->lock);
    return NULL;
}

bool handoff_start(struct handoff *handoff, struct pipeline *pipeline, whet_error *err)
{
    *handoff = (struct handoff){.pipeline = pipeline,
                                .lock = PTHREAD_MUTEX_INITIALIZER,
                                .filled = PTHREAD_COND_INITIALIZER};
    if ((errno = pthread_create(&handoff->thread, NULL, serve, handoff)) == 0)
        return true;
    handoff->pipeline = NULL;
    return error_system(err, "cannot start a thread");
}

bool handoff_drain(struct handoff *handoff, struct source *source, bool last, whet_error *err)
{
    uint64_t time = clock_now();
    struct handoff_batch *batch = &handoff->waiting;
    pthread_mutex_lock(&handoff->lock);
    bool ok = !handoff->failed;
    if (!ok)
        *err = handoff->error;
    /* The pipeline holds a round back until the next one, so a second round follows at once. */
    for (int i = 0; ok && i < 2 && (last || batch->records.count < MOST_WAITING_BYTES); i++)
        ok = source->type->drain(source, &batch->records, err) &&
             vec_push(&batch->rounds, err,
                      (struct handoff_round){.end = batch->records.count, .time = time});
    pthread_mutex_unlock(&handoff->lock);
    pthread_cond_signal(&handoff->filled);
    return ok;
}

void handoff_rotate(struct handoff *handoff, struct handoff_rotation *rotation)
{
    pthread_mutex_lock(&handoff->lock);
    handoff->rotation = rotation;
    pthread_mutex_unlock(&handoff->lock);
}

bool handoff_is_rotating(struct handoff *handoff)
{
    pthread_mutex_lock(&handoff->lock);
    bool is_rotating = handoff->rotation != NULL;
    pthread_mutex_unlock(&handoff->lock);
    return is_rotating;
}

bool handoff_finish(struct handoff *handoff, whet_error *err)
{
    if (!handoff->pipeline)
        return true;
    pthread_mutex_lock(&handoff->lock);
    handoff->closing = true;
    pthread_mutex_unlock(&handoff->lock);
    pthread_cond_signal(&handoff->filled);
    pthread_join(handoff->thread, NULL);
    handoff->pipeline = NULL;
    batch_free(&handoff->waiting);
    if (handoff->failed)
        *err = handoff->error;
    return !handoff->failed;
}
