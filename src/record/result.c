/* SPDX-License-Identifier: MIT
 * Judges a recording by its totals. */
#include "record/result.h"

#include <stdio.h>

#include "perf/data/event_names.h"

enum {
    NOTABLE_NANOSECONDS = 100000000, /* Of CPU time that no sample stands for. */
    ENOUGH_BURSTS_TO_JUDGE = 50,
};

#define LOW_PERCENT_COVERED 70.0
#define NOTABLE_PERCENT_CUT 20.0

/* Each thread starts with a whole period to go, so threads that end sooner are in no sample. */
static bool has_low_coverage(const struct record_result *result, const struct perf_event *event)
{
    uint64_t sampled = result->totals.sampled, counted = result->source.counted;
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
    result->event_omits_kernel = events->list.data[0].attr.exclude_kernel;
    result->has_other_events = events->list.count > alike;
}

void record_result_complete(struct record_result *result, const struct record_options *options,
                            const struct perf_events *events)
{
    const struct record_totals *totals = &result->totals;
    struct record_concerns *concerns = &result->concerns;
    name_event(result, events);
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
