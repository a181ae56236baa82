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
};

struct recorder {
    const struct record_options *options;
    const whet_warnings *warnings;
    struct source *source;
    struct pipeline *pipeline;
    struct handoff handoff;
    struct record_file file;
};

struct recorder *recorder_open(const struct record_options *options, struct source *source,
                               const whet_warnings *warnings, whet_error *err)
{
    struct recorder *recorder = heap_new(struct recorder, 1, err);
    if (!recorder)
        return NULL;
    *recorder = (struct recorder){.options = options, .warnings = warnings, .source = source};
    if (!record_file_open(&recorder->file, options->output, err) ||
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

bool recorder_finish(struct recorder *recorder, struct record_result *result, whet_error *err)
{
    struct source *source = recorder->source;
    if (!source->type->stop(source, err) || !handoff_drain(&recorder->handoff, source, true, err) ||
        !handoff_finish(&recorder->handoff, err))
        return false;
    AUTO_FREE uint64_t *lost = heap_new(uint64_t, source->events->list.count, err);
    if (!lost)
        return false;
    for (uint32_t event = 0; event < source->events->list.count; event++)
        lost[event] = source->type->lost(source, event);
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
    free(recorder);
}
