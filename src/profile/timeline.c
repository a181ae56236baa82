/* SPDX-License-Identifier: MIT
 * Joins the profile's times to the selection's samples. */
#include "profile/timeline.h"

#include "base/sort.h"

static bool make(struct timeline *out, const struct selection *s, bool is_dated, whet_error *err)
{
    const struct profile *profile = s->profile;
    if (!s->origins.count || s->form.is_signed || s->form.decimals)
        return true;
    AUTO_FREE uint32_t *chosen = heap_new(uint32_t, profile->samples.count, err); /* Plus one. */
    if (!chosen)
        return false;
    for (uint32_t i = 0; i < s->samples.count; i++)
        chosen[s->origins.data[i]] = i + 1;
    const struct profile_recording *recording = profile->recordings.data;
    bool counts = !weight_units_equal(s->unit, s->event->unit), is_sorted = true;
    uint64_t total = 0, latest = 0;
    out->has_lengths = !counts;
    for (size_t i = 0; i < profile->times.count; i++) {
        const struct profile_time *at = &profile->times.data[i];
        while (i >= recording->times_end)
            recording++;
        if (!chosen[at->sum] || (is_dated && !recording->start))
            continue;
        uint64_t early = recording->clock_start - MIN(recording->clock_start, at->time);
        struct moment moment = {.time = at->time + early - recording->clock_start,
                                .weight = counts ? 1 : at->weight,
                                .sample = chosen[at->sum] - 1};
        if (is_dated)
            moment.time = saturating_add(moment.time, recording->start);
        if (!vec_push(&out->moments, err, moment))
            return false;
        total += moment.weight;
        is_sorted &= moment.time >= latest;
        latest = moment.time;
        out->has_lengths &= at->has_length;
        uint64_t end = saturating_add(moment.time, at->has_length ? MAX(at->weight, 1U) : 1);
        out->duration = MAX(out->duration, end);
    }
    if (total != s->total.weight)
        out->moments.count = 0;
    return is_sorted ||
           sort_by_key(out->moments.data, out->moments.count, sizeof *out->moments.data, err);
}

bool timeline_make(struct timeline *out, const struct selection *selection, whet_error *err)
{
    return make(out, selection, false, err);
}

bool timeline_make_dated(struct timeline *out, const struct selection *selection, whet_error *err)
{
    return make(out, selection, true, err);
}
