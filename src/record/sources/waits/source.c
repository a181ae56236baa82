/* SPDX-License-Identifier: MIT
 * The source of wall-clock time where perf events work. They sample the threads that run, and a
 * tracer that stops no thread watches those that wait. */
#include "record/sources/trace/tracer.h"

struct both {
    struct source source;
    struct source *samples, *waits;
};

static bool both_open(struct source *source, const struct record_options *options,
                      const whet_warnings *warnings, whet_error *err)
{
    struct both *both = (struct both *)source;
    if (!(both->samples = source_open_type(&sampler_source, options, warnings, err)))
        return false;
    source->events = both->samples->events;
    source->ready = both->samples->ready;
    source->overflows = both->samples->overflows;
    source->captures = both->samples->captures;
    return (both->waits = source_open_type(&tracer_source, options, warnings, err));
}

static void both_start(struct source *source)
{
    struct source *samples = ((struct both *)source)->samples;
    samples->type->start(samples);
}

static bool both_wake(struct source *source, whet_error *err)
{
    struct source *samples = ((struct both *)source)->samples;
    return samples->type->wake(samples, err);
}

static bool both_drain(struct source *source, byte_buffer *out, whet_error *err)
{
    struct both *both = (struct both *)source;
    return both->samples->type->drain(both->samples, out, err) &&
           both->waits->type->drain(both->waits, out, err);
}

static void both_advise(struct source *source, const struct source_advice *advice)
{
    struct source *samples = ((struct both *)source)->samples;
    samples->type->advise(samples, advice);
}

static void both_follow(struct source *source, uint32_t pid, const struct python_plan *plan)
{
    struct both *both = (struct both *)source;
    both->samples->type->follow(both->samples, pid, plan);
    both->waits->type->follow(both->waits, pid, plan);
}

static bool both_stop(struct source *source, whet_error *err)
{
    struct both *both = (struct both *)source;
    return both->samples->type->stop(both->samples, err) &&
           both->waits->type->stop(both->waits, err);
}

static uint64_t both_lost(const struct source *source, uint32_t event)
{
    const struct source *samples = ((const struct both *)source)->samples;
    return samples->type->lost(samples, event);
}

static void both_report(const struct source *source, struct source_totals *totals,
                        const whet_warnings *warnings)
{
    const struct both *both = (const struct both *)source;
    both->waits->type->report(both->waits, &(struct source_totals){0}, warnings);
    both->samples->type->report(both->samples, totals, warnings);
}

static void both_close(struct source *source)
{
    source_close(((struct both *)source)->waits);
    source_close(((struct both *)source)->samples);
}

const struct source_type wall_source = {
    .size = sizeof(struct both),
    .open = both_open,
    .start = both_start,
    .wake = both_wake,
    .drain = both_drain,
    .advise = both_advise,
    .follow = both_follow,
    .stop = both_stop,
    .lost = both_lost,
    .report = both_report,
    .close = both_close,
};
