/* SPDX-License-Identifier: MIT
 * Scales each event's counts and sums them. An entry is rounded once, after all inputs were added,
 * so the order of inputs changes nothing. */
#include "counts/by_event.h"

#include "counts/events.h"

struct event_counts *counts_of_event(struct counts_by_event *by_event, whet_bytes event,
                                     whet_error *err)
{
    size_t at = 0;
    while (at < by_event->list.count &&
           bytes_compare(bytes_of(by_event->list.data[at]->event), event) < 0)
        at++;
    if (at < by_event->list.count && bytes_is(event, by_event->list.data[at]->event))
        return by_event->list.data[at];
    if (by_event->list.count == COUNTS_MAX_EVENTS) {
        error_format(err, WHET_OVER_LIMIT, "the inputs have branches of more than %d events",
                     COUNTS_MAX_EVENTS);
        return NULL;
    }
    struct event_counts *of_event = arena_new(&by_event->arena, struct event_counts, 1, err);
    if (!of_event || !(of_event->event = arena_string(&by_event->arena, event, err)) ||
        !vec_push(&by_event->list, err, of_event))
        return NULL;
    for (size_t i = by_event->list.count - 1; i > at; i--)
        by_event->list.data[i] = by_event->list.data[i - 1];
    return by_event->list.data[at] = of_event;
}

static void divide_table(struct counts_table *table, struct stream_periods periods)
{
    for (size_t i = 0; periods.sum && i < table->entries.count; i++) {
        struct counts_entry *entry = &table->entries.data[i];
        entry->count = stream_periods_divide(periods, entry->count);
        entry->mispredicted = stream_periods_divide(periods, entry->mispredicted);
    }
}

static bool is_uneven(const struct event_counts *of_event)
{
    return event_evenness(of_event->event) == EVENT_UNEVEN;
}

bool counts_sum_events(struct counts_by_event *by_event, struct counts *sum,
                       const whet_warnings *warnings, whet_error *err)
{
    bool has_even = false;
    for (size_t i = 0; i < by_event->list.count; i++)
        has_even |= !is_uneven(by_event->list.data[i]) &&
                    by_event->list.data[i]->counts.ranges.entries.count;
    for (size_t i = 0; i < by_event->list.count; i++) {
        struct event_counts *of_event = by_event->list.data[i];
        if (is_uneven(of_event) && of_event->counts.ranges.entries.count) {
            warning(warnings, "samples of %s show where that happens, not how often code runs; %s",
                    of_event->event,
                    has_even ? "left them out" : "record branches or cycles instead");
            if (has_even)
                continue;
        }
        divide_table(&of_event->counts.ranges, of_event->periods);
        divide_table(&of_event->counts.branches, of_event->periods);
        if (!counts_move(sum, &of_event->counts, err))
            return false;
    }
    return true;
}

void counts_by_event_free(struct counts_by_event *by_event)
{
    for (size_t i = 0; i < by_event->list.count; i++)
        counts_free(&by_event->list.data[i]->counts);
    vec_free(&by_event->list);
    arena_free(&by_event->arena);
}
