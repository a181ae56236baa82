/* SPDX-License-Identifier: MIT
 * Joins a source of samples, the pipeline's thread and the output file. */
#include "record/recorder.h"

#include <errno.h>
#include <poll.h>

#include "base/clock.h"
#include "record/handoff.h"
#include "record/output_file.h"

enum {
    /* The longest between drains. A binary that is deleted sooner may be gone before it is saved.
     */
    ROUND_MILLISECONDS = 20,
    ROTATION_CHECK_NANOSECONDS = 1000000,
};

struct recorder {
    const struct record_options *options;
    const whet_warnings *warnings;
    struct source *source;
    struct pipeline *pipeline;
    struct handoff handoff;
    struct record_file file;
    struct record_file next_file; /* Open only during a rotation. */
    struct handoff_rotation rotation;
    uint64_t *lost_in_file, *lost_in_all; /* By event, as of count_lost(). */
};

struct recorder *recorder_open(const struct record_options *options, struct source *source,
                               const whet_warnings *warnings, whet_error *err)
{
    struct recorder *recorder = heap_new(struct recorder, 1, err);
    if (!recorder)
        return NULL;
    *recorder = (struct recorder){.options = options, .warnings = warnings, .source = source};
    if (!(recorder->lost_in_file = heap_new(uint64_t, source->events->list.count, err)) ||
        !(recorder->lost_in_all = heap_new(uint64_t, source->events->list.count, err)) ||
        !record_file_open(&recorder->file, options->output, err) ||
        !(recorder->pipeline = pipeline_open(options, source->events, recorder->file.fd, err)) ||
        !handoff_start(&recorder->handoff, recorder->pipeline, err)) {
        recorder_close(recorder);
        return NULL;
    }
    if (source->type->start && !options->from_exec)
        source->type->start(source);
    return recorder;
}

bool recorder_begin(struct recorder *recorder, whet_error *err)
{
    return record_file_begin(&recorder->file, err);
}

bool recorder_run(struct recorder *recorder, int fd, uint64_t deadline, whet_error *err)
{
    struct source *source = recorder->source;
    struct pollfd watched[] = {{.fd = fd, .events = POLLIN},
                               {.fd = source->ready, .events = POLLIN}};
    for (uint64_t now; !watched[0].revents && (now = clock_now()) < deadline;) {
        uint64_t left = (deadline - now) / 1000000 + 1;
        if (poll(watched, COUNT_OF(watched), (int)MIN(left, (uint64_t)ROUND_MILLISECONDS)) < 0 &&
            errno != EINTR)
            return error_system(err, "poll");
        if ((watched[1].revents && !source->type->wake(source, err)) ||
            !handoff_drain(&recorder->handoff, source, false, err))
            return false;
    }
    return true;
}

/* Call it once for each file, as the file ends. */
static const uint64_t *count_lost(struct recorder *recorder)
{
    const struct source *source = recorder->source;
    for (uint32_t event = 0; event < source->events->list.count; event++) {
        uint64_t all = source->type->lost(source, event);
        recorder->lost_in_file[event] = all - recorder->lost_in_all[event];
        recorder->lost_in_all[event] = all;
    }
    return recorder->lost_in_file;
}

bool recorder_rotate(struct recorder *recorder, const char *path, struct record_totals *totals,
                     whet_error *err)
{
    if (!record_file_open(&recorder->next_file, path, err)) {
        record_file_close(&recorder->next_file);
        return false;
    }
    recorder->rotation = (struct handoff_rotation){
        .fd = recorder->next_file.fd, .name = path, .lost = count_lost(recorder)};
    handoff_rotate(&recorder->handoff, &recorder->rotation);
    /* The source is drained meanwhile, or its rings would overflow. */
    while (handoff_is_rotating(&recorder->handoff))
        if (!recorder_run(recorder, -1, clock_now() + ROTATION_CHECK_NANOSECONDS, err))
            return false;
    *totals = recorder->rotation.totals;
    CLEANUP(record_file_close) struct record_file finished = recorder->file;
    recorder->file = recorder->next_file;
    recorder->next_file = (struct record_file){0};
    return record_file_begin(&recorder->file, err) &&
           record_file_check(&finished, recorder->warnings, err);
}

bool recorder_finish(struct recorder *recorder, struct record_result *result, whet_error *err)
{
    struct source *source = recorder->source;
    if (!source->type->stop(source, err) || !handoff_drain(&recorder->handoff, source, true, err) ||
        !handoff_finish(&recorder->handoff, err))
        return false;
    const uint64_t *lost = count_lost(recorder);
    result->source = (struct source_totals){0};
    source->type->report(source, &result->source, recorder->warnings);
    if (!pipeline_finish(recorder->pipeline, lost, &result->totals, recorder->warnings, err) ||
        !record_file_check(&recorder->file, recorder->warnings, err))
        return false;
    record_result_complete(result, recorder->options, source->events);
    return true;
}

void recorder_close(struct recorder *recorder)
{
    if (!recorder)
        return;
    whet_error ignored;
    recorder->source->type->stop(recorder->source, &ignored);
    handoff_finish(&recorder->handoff, &ignored);
    pipeline_close(recorder->pipeline);
    record_file_close(&recorder->file);
    record_file_close(&recorder->next_file);
    free(recorder->lost_in_file);
    free(recorder->lost_in_all);
    free(recorder);
}
