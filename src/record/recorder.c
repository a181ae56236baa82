/* SPDX-License-Identifier: MIT
 * Joins a source of samples, the pipeline's thread and the output file.
 *
 * A small ring fills in 7 ms, and saving a large binary takes far longer than that. So the thread
 * that drains the source does nothing else, and the pipeline has a thread of its own. Two batches
 * change places: one fills while the pipeline works through the other. */
#include "record/recorder.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/warning_log.h"
#include "os/priority.h"
#include "record/drainers.h"
#include "record/pipeline.h"

enum {
    FAILURE_CHECK_MILLISECONDS = 200,
    FRUGAL_DRAIN_MILLISECONDS = 200,
    /* An interpreter's frames are captured only once the pipeline has seen it mapped. */
    EAGER_NANOSECONDS = 100000000,
    EAGER_MILLISECONDS = 1,
    ROTATION_CHECK_NANOSECONDS = 1000000,
    FIRST_BATCH_BYTES = 32 << 20, /* Only what is used of it takes memory. */
    MOST_WAITING_BYTES = 256 << 20,
    /* With more than this waiting, the rate is halved, and again for each further step. */
    BYTES_TO_THIN = 64 << 20,
    BYTES_TO_HALVE_RATE = 24 << 20,
};

/* The records of one drain of the source. */
struct round {
    size_t end; /* An offset in the batch's `records`. */
    uint64_t time;
};

struct batch {
    byte_buffer records;
    VEC(struct round) rounds;
};

struct recorder {
    const struct record_options *options;
    const whet_warnings *warnings;
    struct source *source;
    struct pipeline *pipeline;
    struct record_file file;
    uint64_t eager_until;
    uint64_t *lost_in_file, *lost_in_all; /* By event, as of count_lost(). */

    /* Asks the pipeline's thread to change to `next_file` after its next batch. That thread sets
     * the members below and then clears the flag, unless it fails. */
    _Atomic bool is_rotating;
    struct record_file next_file;
    struct record_totals finished_totals;
    struct warning_log finished_warnings;

    struct priority priority; /* The caller's, before the recorder raised it. */
    struct drainers drainers; /* If there are none, the caller drains. */
    pthread_t thread;
    bool has_thread;
    pthread_mutex_t lock; /* Guards the members below, and the draining of the source. */
    pthread_cond_t filled;
    struct batch waiting;
    bool closing;
    _Atomic bool failed; /* Once it is set, `error` may be read without the lock. */
    whet_error error;    /* The first failure's. */
};

static void batch_free(struct batch *batch)
{
    vec_free(&batch->records);
    vec_free(&batch->rounds);
}

/* Deep stacks can come at a gigabyte a second, which is faster than small pages are faulted in. */
static bool make_room(byte_buffer *records, whet_error *err)
{
    if (records->data)
        return true;
    if (!vec_reserve(records, FIRST_BATCH_BYTES, err))
        return false;
    size_t into_page = (uintptr_t)records->data % (size_t)getpagesize();
    madvise(records->data - into_page, into_page + records->capacity, MADV_HUGEPAGE);
    return true;
}

/* Call it with the lock held. */
static void note_failure(struct recorder *r, const whet_error *err)
{
    if (!r->failed)
        r->error = *err;
    r->failed = true;
}

static bool check_failure(const struct recorder *r, whet_error *err)
{
    if (!r->failed)
        return true;
    *err = r->error;
    return false;
}

static bool process(struct recorder *r, struct batch *batch, bool rotates, whet_error *err)
{
    size_t start = 0;
    for (size_t i = 0; i < batch->rounds.count; i++) {
        struct round round = batch->rounds.data[i];
        whet_bytes up_to_end = {.data = batch->records.data, .size = round.end};
        if (!pipeline_add_round(r->pipeline, bytes_from(up_to_end, start), round.time, err))
            return false;
        start = round.end;
    }
    batch->records.count = batch->rounds.count = 0;
    return !rotates ||
           pipeline_rotate(r->pipeline, r->next_file.fd, r->next_file.path, r->lost_in_file,
                           &r->finished_totals, warning_log_sink(&r->finished_warnings, NULL), err);
}

static void *run_pipeline(void *context)
{
    struct recorder *r = context;
    CLEANUP(batch_free) struct batch batch = {0};
    pthread_mutex_lock(&r->lock);
    while (!r->failed && (r->waiting.rounds.count || !r->closing)) {
        if (r->waiting.rounds.count == 0) {
            pthread_cond_wait(&r->filled, &r->lock);
            continue;
        }
        struct batch empty = batch;
        batch = r->waiting;
        r->waiting = empty;
        bool rotates = r->is_rotating;
        pthread_mutex_unlock(&r->lock);
        whet_error err;
        bool ok = process(r, &batch, rotates, &err);
        pthread_mutex_lock(&r->lock);
        if (!ok)
            note_failure(r, &err);
        if (ok && rotates)
            r->is_rotating = false;
    }
    pthread_mutex_unlock(&r->lock);
    return NULL;
}

static bool start_thread(struct recorder *r, whet_error *err)
{
    r->has_thread = (errno = pthread_create(&r->thread, NULL, run_pipeline, r)) == 0;
    return r->has_thread || error_system(err, "cannot start a thread");
}

/* Waits until the pipeline has taken everything. */
static bool end_thread(struct recorder *r, whet_error *err)
{
    pthread_mutex_lock(&r->lock);
    r->closing = true;
    pthread_mutex_unlock(&r->lock);
    pthread_cond_signal(&r->filled);
    if (r->has_thread)
        pthread_join(r->thread, NULL);
    r->has_thread = false;
    batch_free(&r->waiting);
    return check_failure(r, err);
}

static unsigned choose_thinning(size_t waiting)
{
    size_t excess = MIN(waiting, (size_t)MOST_WAITING_BYTES) - MIN(waiting, (size_t)BYTES_TO_THIN);
    return 1U << (excess + BYTES_TO_HALVE_RATE - 1) / BYTES_TO_HALVE_RATE;
}

/* While too much is waiting, this leaves the source to count what is lost, unless it is the `last`
 * drain. False if this or any earlier drain, or the pipeline, has failed. */
static bool drain(struct recorder *r, bool last, whet_error *err)
{
    struct source *source = r->source;
    struct batch *batch = &r->waiting;
    pthread_mutex_lock(&r->lock);
    uint64_t time = clock_now();
    bool ok =
        check_failure(r, err) && (record_is_frugal(r->options) || make_room(&batch->records, err));
    /* The pipeline holds a round back until the next one, so a second round follows at once. */
    for (int i = 0; ok && i < 2 && (last || batch->records.count < MOST_WAITING_BYTES); i++)
        ok = source->type->drain(source, &batch->records, err) &&
             vec_push(&batch->rounds, err,
                      (struct round){.end = batch->records.count, .time = time});
    if (ok && source->type->advise) {
        struct source_advice advice = pipeline_take_advice(r->pipeline);
        advice.thinning = choose_thinning(batch->records.count);
        source->type->advise(source, &advice);
    }
    pthread_mutex_unlock(&r->lock);
    pthread_cond_signal(&r->filled);
    return ok;
}

static bool wake_and_drain(struct recorder *r, bool is_ready, whet_error *err)
{
    return (!is_ready || r->source->type->wake(r->source, err)) && drain(r, false, err);
}

static void drain_for_caller(void *recorder, bool is_ready)
{
    struct recorder *r = recorder;
    whet_error err;
    if (wake_and_drain(r, is_ready, &err))
        return;
    pthread_mutex_lock(&r->lock);
    note_failure(r, &err);
    pthread_mutex_unlock(&r->lock);
}

static bool stop_source(struct recorder *r, whet_error *err)
{
    drainers_end(&r->drainers);
    return r->source->type->stop(r->source, err);
}

struct recorder *recorder_open(const struct record_options *options, struct source *source,
                               const whet_warnings *warnings, whet_error *err)
{
    struct recorder *r = heap_new(struct recorder, 1, err);
    if (!r)
        return NULL;
    *r = (struct recorder){.options = options,
                           .warnings = warnings,
                           .source = source,
                           .priority = priority_raise(),
                           .lock = PTHREAD_MUTEX_INITIALIZER,
                           .filled = PTHREAD_COND_INITIALIZER};
    if (!(r->lost_in_file = heap_new(uint64_t, source->events->list.count, err)) ||
        !(r->lost_in_all = heap_new(uint64_t, source->events->list.count, err)) ||
        !record_file_open(&r->file, options->output, err) ||
        !(r->pipeline = pipeline_open(options, source->events, source, r->file.fd, err)) ||
        !start_thread(r, err)) {
        recorder_close(r);
        return NULL;
    }
    if (source->type->start && !options->from_exec)
        source->type->start(source);
    /* A ring that fills sooner than that wakes the recorder, which a tracer's channel does not. */
    bool may_linger = record_is_frugal(options) && source->type == &sampler_source;
    r->drainers = (struct drainers){.drain = drain_for_caller,
                                    .context = r,
                                    .ready = source->ready,
                                    .milliseconds = may_linger ? FRUGAL_DRAIN_MILLISECONDS
                                                               : DRAIN_MILLISECONDS};
    if (source->overflows && !priority_is_highest())
        drainers_start(&r->drainers);
    return r;
}

bool recorder_begin(struct recorder *r, whet_error *err)
{
    if (r->options->expects_interpreter && !r->eager_until)
        r->eager_until = clock_now() + EAGER_NANOSECONDS;
    return record_file_begin(&r->file, err);
}

bool recorder_run(struct recorder *r, int fd, uint64_t deadline, whet_error *err)
{
    bool drains = r->drainers.count == 0;
    uint64_t longest = drains ? r->drainers.milliseconds : FAILURE_CHECK_MILLISECONDS;
    struct pollfd watched[] = {{.fd = fd, .events = POLLIN},
                               {.fd = drains ? r->source->ready : -1, .events = POLLIN}};
    for (uint64_t now; !watched[0].revents && (now = clock_now()) < deadline;) {
        uint64_t left = now < r->eager_until ? EAGER_MILLISECONDS : (deadline - now) / 1000000 + 1;
        if (poll(watched, COUNT_OF(watched), (int)MIN(left, longest)) < 0 && errno != EINTR)
            return error_system(err, "poll");
        if ((drains && !wake_and_drain(r, watched[1].revents, err)) || !check_failure(r, err))
            return false;
    }
    return true;
}

/* Call it once for each file, as the file ends. */
static void count_lost(struct recorder *r)
{
    const struct source *source = r->source;
    for (uint32_t event = 0; event < source->events->list.count; event++) {
        uint64_t all = source->type->lost(source, event);
        r->lost_in_file[event] = all - r->lost_in_all[event];
        r->lost_in_all[event] = all;
    }
}

const struct record_file *recorder_file(const struct recorder *r)
{
    return &r->file;
}

bool recorder_rotate(struct recorder *r, struct record_file *finished, struct record_totals *totals,
                     whet_error *err)
{
    if (!record_file_open_next(&r->next_file, &r->file, err)) {
        record_file_close(&r->next_file);
        return false;
    }
    count_lost(r);
    r->is_rotating = true;
    if (!drain(r, false, err))
        return false;
    /* The source is drained meanwhile, or its rings would overflow. */
    while (r->is_rotating)
        if (!recorder_run(r, -1, clock_now() + ROTATION_CHECK_NANOSECONDS, err))
            return false;
    *totals = r->finished_totals;
    for (whet_bytes rest = warning_log_text(&r->finished_warnings), message;
         warning_log_next(&rest, &message);)
        warning(r->warnings, "%.*s", BYTES(message));
    r->finished_warnings.text.count = 0;
    *finished = r->file;
    r->file = r->next_file;
    r->next_file = (struct record_file){0};
    return record_file_check(finished, r->warnings, err);
}

bool recorder_finish(struct recorder *r, struct record_result *result, whet_error *err)
{
    struct source *source = r->source;
    if (!stop_source(r, err) || !drain(r, true, err) || !end_thread(r, err))
        return false;
    count_lost(r);
    result->source = (struct source_totals){0};
    source->type->report(source, &result->source, pipeline_keep_warnings(r->pipeline, r->warnings));
    return pipeline_finish(r->pipeline, r->lost_in_file, result, r->warnings, err) &&
           record_file_check(&r->file, r->warnings, err);
}

void recorder_close(struct recorder *r)
{
    if (!r)
        return;
    whet_error ignored;
    stop_source(r, &ignored);
    end_thread(r, &ignored);
    pipeline_close(r->pipeline);
    record_file_close(&r->file);
    record_file_close(&r->next_file);
    warning_log_free(&r->finished_warnings);
    priority_restore(&r->priority);
    free(r->lost_in_file);
    free(r->lost_in_all);
    free(r);
}
