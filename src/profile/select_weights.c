/* SPDX-License-Identifier: MIT
 * Gives a selection's weights the same number of decimals, and adds them up. */
#include "profile/select.h"

static void scale_sample(struct profile_sample *sample, uint64_t factor)
{
    sample->weight = saturating_times(sample->weight, factor);
    sample->count = saturating_times(sample->count, factor);
}

void selection_unify_decimals(struct selection *s)
{
    const struct profile_event *events = s->profile->events.data;
    s->has_counts = true;
    for (size_t i = 0; i < s->profile->events.count; i++) {
        if (s->is_shown[i]) {
            s->form.decimals = MAX(s->form.decimals, events[i].decimals);
            s->has_counts &= !events[i].lacks_counts;
        }
    }
    if (s->form.decimals == 0 || s->event != &s->group)
        return;
    s->group.samples = 0;
    s->group.decimals = s->form.decimals;
    for (size_t i = 0; i < s->samples.count; i++) {
        struct profile_sample *sample = &s->samples.data[i];
        scale_sample(sample, weight_of_one(s->form.decimals - events[sample->event].decimals));
        s->group.samples = saturating_add(s->group.samples, sample->count);
    }
}

bool selection_add_up(struct selection *s, whet_error *err)
{
    uint64_t base = 0;
    s->total = (struct amount){0};
    s->net = 0;
    for (size_t i = 0; i < s->samples.count; i++) {
        const struct profile_sample *sample = &s->samples.data[i];
        s->total.weight = saturating_add(s->total.weight, sample->weight);
        s->total.samples = saturating_add(s->total.samples, sample->count);
        s->net += amount_of(sample).weight;
        s->form.is_signed |= (sample->signs & PROFILE_NEGATIVE_WEIGHT) != 0;
        base += sample->signs & PROFILE_BASE ? sample->weight : 0;
    }
    if (s->total.weight >= (s->form.is_signed ? INT64_MAX : UINT64_MAX) ||
        s->total.samples == UINT64_MAX)
        return error_set(err, WHET_OVER_LIMIT, "the weights add up to more than 64 bits hold");
    s->total.weight = base ? base : s->total.weight;
    return true;
}

bool selection_match_forms(struct selection sides[2], whet_error *err)
{
    struct weight_form form = {.decimals = MAX(sides[0].form.decimals, sides[1].form.decimals),
                               .is_signed = sides[0].form.is_signed || sides[1].form.is_signed};
    for (struct selection *s = sides; s < sides + 2; s++) {
        uint64_t factor = weight_of_one(form.decimals - s->form.decimals);
        for (size_t i = 0; factor > 1 && i < s->samples.count; i++)
            scale_sample(&s->samples.data[i], factor);
        s->truncated.weight = saturating_times(s->truncated.weight, factor);
        s->truncated.samples = saturating_times(s->truncated.samples, factor);
        s->form = form;
        if (!selection_add_up(s, err))
            return false;
    }
    return true;
}

bool selection_keep_side(struct selection *s, bool base, whet_error *err)
{
    size_t kept = 0;
    for (size_t i = 0; i < s->samples.count; i++) {
        struct profile_sample sample = s->samples.data[i];
        if (((sample.signs & PROFILE_BASE) != 0) != base)
            continue;
        sample.signs = base ? ~sample.signs & PROFILE_NEGATIVE : sample.signs;
        s->samples.data[kept++] = sample;
    }
    s->samples.count = kept;
    s->form.is_signed = false;
    return selection_add_up(s, err);
}
