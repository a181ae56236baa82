/* SPDX-License-Identifier: MIT
 * Judges a recording by its totals, and puts its flaws into words. */
#include "record/result.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/setting.h"
#include "perf/data/event_names.h"

enum {
    NOTABLE_NANOSECONDS = 100000000, /* Of CPU time that no sample stands for. */
    ENOUGH_BURSTS_TO_JUDGE = 50,
    ENOUGH_STOPS_TO_JUDGE = 100, /* They come at random, so fewer can cover 70% by chance. */
};

#define LOW_PERCENT_COVERED 70.0
#define NOTABLE_PERCENT_CUT 20.0

static bool has_low_coverage(const struct record_result *result, const struct perf_event *event)
{
    uint64_t sampled = result->totals.sampled, counted = result->cpu_time;
    if (result->source.pauses_threads && result->source.trace.stops < ENOUGH_STOPS_TO_JUDGE)
        return false;
    return perf_event_is_clock(&event->attr) && !event->attr.exclude_user &&
           counted >= sampled + NOTABLE_NANOSECONDS &&
           percent_of(sampled, counted) <= LOW_PERCENT_COVERED;
}

static double notable_cut_bursts(const struct trace_totals *trace)
{
    uint64_t whole = trace->ends[RUNAHEAD_FULL] + trace->ends[RUNAHEAD_SYSTEM_CALL];
    double cut = percent_of(trace->bursts - whole, trace->bursts);
    return trace->bursts >= ENOUGH_BURSTS_TO_JUDGE && cut > NOTABLE_PERCENT_CUT ? cut : 0;
}

/* A hybrid processor has one event for each kind of core, and together they count as one. */
static void name_event(struct record_result *result, const struct perf_events *events)
{
    const char *first = events->list.data[0].name;
    struct perf_measure measure = perf_event_measure(bytes_of(first));
    size_t alike = 1;
    while (alike < events->list.count && perf_event_pmu(bytes_of(first)).size &&
           strcmp(perf_event_measure(bytes_of(events->list.data[alike].name)).text, measure.text) ==
               0)
        alike++;
    snprintf(result->event, sizeof result->event, "%s", alike > 1 ? measure.text : first);
    result->event_omits_kernel =
        events->list.data[0].attr.exclude_kernel && !events->charges_kernel;
    result->has_other_events = events->list.count > alike;
}

void record_result_complete(struct record_result *result, const struct record_options *options,
                            const struct perf_events *events, bool has_one_file)
{
    const struct record_totals *totals = &result->totals;
    struct record_concerns *concerns = &result->concerns;
    name_event(result, events);
    result->has_other_events &= !options->wall;
    if (has_one_file)
        result->cpu_time = result->source.cpu_time;
    if (totals->samples == 0) {
        concerns->no_samples = totals->lost == 0;
        return;
    }
    /* Loss and throttling would explain a gap, and so would idle processors in a whole system. */
    if (!totals->lost && !totals->was_throttled && options->pid_count)
        concerns->low_coverage = has_low_coverage(result, &events->list.data[0]);
    concerns->no_branches =
        options->branches && !result->source.pauses_threads && totals->branches == 0;
    concerns->cut_bursts = notable_cut_bursts(&result->source.trace);
}

/* Newer kernels also count as lost the periods that pass before a timer's interrupt is served. */
static void warn_of_loss(const struct record_totals *totals, const struct source_totals *source,
                         const struct record_options *options, const whet_warnings *warnings)
{
    char slower[64], advice[256];
    bool has_period = options->period || (source && source->has_period);
    snprintf(slower, sizeof slower, "%s %s", has_period ? "raise" : "lower",
             has_period ? setting("period") : setting("frequency"));
    if (!source)
        snprintf(advice, sizeof advice, "%s", slower);
    else if (source->was_ring_full)
        snprintf(advice, sizeof advice, "%s, lower %s, or raise %s", slower,
                 setting("the size of the stack copy"), setting("the size of the rings"));
    else if (source->pauses_threads)
        snprintf(advice, sizeof advice, "lower %s or %s", setting("the allowed overhead"),
                 setting("the size of the stack copy"));
    else
        snprintf(advice, sizeof advice, "the kernel could not take them in time, so %s", slower);
    warning(warnings, "%" PRIu64 " samples (%.2f%%) were lost; %s", totals->lost,
            percent_of(totals->lost, totals->lost + totals->samples), advice);
}

void record_totals_warn(const struct record_totals *totals, const struct source_totals *source,
                        const struct record_options *options, const whet_warnings *warnings)
{
    if (totals->lost)
        warn_of_loss(totals, source, options, warnings);
    if (totals->gaps)
        warning(warnings,
                "records of mappings, forks or execs may have been lost %" PRIu64 " time%s, as the "
                "recorder fell behind; code that they could have changed is [unknown]",
                totals->gaps, totals->gaps == 1 ? "" : "s");
}

/* A clock counts time in the kernel even if it takes no samples there. Nothing tells how much of
 * the rest that was, so the message states only what the event leaves out. */
static void warn_of_coverage(const struct record_result *result, const whet_warnings *warnings)
{
    double covered = percent_of(result->totals.sampled, result->cpu_time);
    if (result->event_omits_kernel)
        warning(warnings,
                "samples cover %.0f%% of the CPU time, and %s leaves out time in the kernel; "
                "sampling that takes root or kernel.perf_event_paranoid at most 1, and no :u",
                covered, result->event);
    else
        warning(warnings,
                "samples cover %.0f%% of the CPU time; the rest may have been in threads too short "
                "for a sample, which a higher %s catches",
                covered, setting("frequency"));
}

void record_result_warn(const struct record_result *result, const struct record_options *options,
                        const whet_warnings *warnings)
{
    const struct record_concerns *concerns = &result->concerns;
    record_totals_warn(&result->totals, &result->source, options, warnings);
    if (result->source.thinned)
        warning(warnings,
                "the recorder fell behind, and skipped %" PRIu64 " samples; the others weigh more, "
                "so shares stay fair",
                result->source.thinned);
    if (concerns->low_coverage)
        warn_of_coverage(result, warnings);
    if (concerns->no_branches)
        warning(warnings, "the hardware gave no branches; use %s", setting("running ahead"));
    if (concerns->cut_bursts > 0)
        warning(warnings,
                "%.0f%% of bursts ended early, so the code after those places counts too little; "
                "%s shows why",
                concerns->cut_bursts, setting("a verbose recording"));
}
