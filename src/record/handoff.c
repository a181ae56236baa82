/* SPDX-License-Identifier: MIT
 * Two batches change places: one fills while the pipeline works through the other. */
#include "record/handoff.h"

#include <errno.h>

enum {
    MOST_WAITING = 256 << 20,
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
        whet_bytes records = bytes_from((whet_bytes){batch->records.data, round.end}, start);
        if (!pipeline_add_round(pipeline, records, round.time, err))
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
        pthread_mutex_unlock(&handoff->lock);
        bool ok = process(handoff->pipeline, &batch, &handoff->error);
        pthread_mutex_lock(&handoff->lock);
        handoff->failed = !ok;
    }
    pthread_mutex_unlock(&handoff->lock);
    return NULL;
}

bool handoff_start(struct handoff *handoff, struct pipeline *pipeline, whet_error *err)
{
    *handoff = (struct handoff){.pipeline = pipeline,
                                .lock = PTHREAD_MUTEX_INITIALIZER,
                                .filled = PTHREAD_COND_INITIALIZER};
    errno = pthread_create(&handoff->thread, NULL, serve, handoff);
    return errno == 0 || error_system(err, "cannot start a thread");
}

bool handoff_drain(struct handoff *handoff, handoff_source *drain, void *context, uint64_t time,
                   bool last, whet_error *err)
{
    struct handoff_batch *batch = &handoff->waiting;
    pthread_mutex_lock(&handoff->lock);
    bool ok = !handoff->failed;
    if (!ok)
        *err = handoff->error;
    /* A round is released by the one after it, so that one follows at once. */
    for (int round = 0; ok && round < 2 && (last || batch->records.count < MOST_WAITING); round++)
        ok = drain(context, &batch->records, err) &&
             vec_push(&batch->rounds, err, (struct handoff_round){batch->records.count, time});
    pthread_mutex_unlock(&handoff->lock);
    pthread_cond_signal(&handoff->filled);
    return ok;
}

bool handoff_finish(struct handoff *handoff, whet_error *err)
{
    pthread_mutex_lock(&handoff->lock);
    handoff->closing = true;
    pthread_mutex_unlock(&handoff->lock);
    pthread_cond_signal(&handoff->filled);
    pthread_join(handoff->thread, NULL);
    batch_free(&handoff->waiting);
    if (handoff->failed)
        *err = handoff->error;
    return !handoff->failed;
}
