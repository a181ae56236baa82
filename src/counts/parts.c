/* SPDX-License-Identifier: MIT
 * Each entry is rounded once, after all adding, so the order of inputs changes nothing. */
#include "counts/parts.h"

#include "counts/events.h"

void counts_periods_add(struct counts_periods *periods, struct counts_periods more)
{
    periods->samples = saturating_add(periods->samples, more.samples);
    periods->sum = saturating_add(periods->sum, more.sum);
    while (more.unit && more.unit != periods->unit) {
        uint64_t rest = periods->unit % more.unit;
        periods->unit = more.unit;
        more.unit = rest;
    }
}

uint64_t counts_periods_divide(struct counts_periods periods, uint64_t weight)
{
    if (weight == 0 || periods.sum <= periods.samples)
        return weight;
    unsigned __int128 scaled = (unsigned __int128)weight * periods.samples + periods.sum / 2;
    return MAX((uint64_t)(scaled / periods.sum), 1U);
}

struct counts_part *counts_parts_find(struct counts_parts *parts, whet_bytes event, whet_error *err)
{
    size_t at = 0;
    while (at < parts->list.count &&
           bytes_compare(bytes_of(parts->list.data[at]->event), event) < 0)
        at++;
    if (at < parts->list.count && bytes_is(event, parts->list.data[at]->event))
        return parts->list.data[at];
    if (parts->list.count == COUNTS_MAX_PARTS) {
        error_format(err, WHET_OVER_LIMIT, "the inputs have branches of more than %d events",
                     COUNTS_MAX_PARTS);
        return NULL;
    }
    struct counts_part *part = arena_new(&parts->arena, struct counts_part, 1, err);
    if (!part || !(part->event = arena_string(&parts->arena, event, err)) ||
        !vec_push(&parts->list, err, part))
        return NULL;
    for (size_t i = parts->list.count - 1; i > at; i--)
        parts->list.data[i] = parts->list.data[i - 1];
    return parts->list.data[at] = part;
}

static void divide_table(struct counts_table *table, struct counts_periods periods)
{
    for (size_t i = 0; periods.sum && i < table->entries.count; i++) {
        struct counts_entry *entry = &table->entries.data[i];
        entry->count = counts_periods_divide(periods, entry->count);
        entry->mispredicted = counts_periods_divide(periods, entry->mispredicted);
    }
}

static bool is_uneven(const struct counts_part *part)
{
    return event_evenness(part->event) == EVENT_UNEVEN;
}

bool counts_parts_sum(struct counts_parts *parts, struct counts *sum, const whet_warnings *warnings,
                      whet_error *err)
{
    bool has_even = false;
    for (size_t i = 0; i < parts->list.count; i++)
        has_even |=
            !is_uneven(parts->list.data[i]) && parts->list.data[i]->counts.ranges.entries.count;
    for (size_t i = 0; i < parts->list.count; i++) {
        struct counts_part *part = parts->list.data[i];
        if (is_uneven(part) && part->counts.ranges.entries.count) {
            warning(warnings, "samples of %s show where that happens, not how often code runs; %s",
                    part->event, has_even ? "left them out" : "record branches or cycles instead");
            if (has_even)
                continue;
        }
        divide_table(&part->counts.ranges, part->periods);
        divide_table(&part->counts.branches, part->periods);
        if (!counts_move(sum, &part->counts, err))
            return false;
    }
    return true;
}

void counts_parts_free(struct counts_parts *parts)
{
    for (size_t i = 0; i < parts->list.count; i++)
        counts_free(&parts->list.data[i]->counts);
    vec_free(&parts->list);
    arena_free(&parts->arena);
}
