/* SPDX-License-Identifier: MIT
 * Keeps 128-bit sums, and rescales them all when a weight has more decimals. */
#include "formats/folded/sums.h"

static COLD void add_decimals(struct folded_sums *sums, unsigned decimals)
{
    for (size_t i = 0; i < sums->items.count; i++)
        sums->overflowed |= !weight_rescale(&sums->items.data[i].digits, sums->decimals, decimals);
    sums->decimals = decimals;
}

static bool find_or_add(struct folded_sums *sums, uint32_t stack, uint32_t *place, whet_error *err)
{
    if (stack < sums->first_stack) {
        uint32_t hash = hash_pair(stack, 0);
        for (struct table_probe p = table_find(&sums->index, hash); table_next(&p, place);)
            if (sums->items.data[*place].stack == stack)
                return true;
        return table_append(&sums->index, hash, &sums->items, place, err,
                            (struct folded_sum){.stack = stack});
    }
    size_t own = stack - sums->first_stack;
    if (own >= sums->places.count && !vec_extend(&sums->places, own + own / 8 + 1, err))
        return false;
    uint32_t known = sums->places.data[own];
    *place = known ? known - 1 : (uint32_t)sums->items.count;
    sums->places.data[own] = *place + 1;
    return known || vec_push(&sums->items, err, (struct folded_sum){.stack = stack});
}

bool folded_sums_add(struct folded_sums *sums, uint32_t stack, struct exact_number weight,
                     uint64_t lines, whet_error *err)
{
    if (weight.decimals > sums->decimals)
        add_decimals(sums, weight.decimals);
    if (weight.decimals < sums->decimals)
        sums->overflowed |= !weight_rescale(&weight.digits, weight.decimals, sums->decimals);
    if (lines != 1)
        sums->overflowed |= __builtin_mul_overflow(weight.digits, (__int128)lines, &weight.digits);
    uint32_t place;
    if (!find_or_add(sums, stack, &place, err))
        return false;
    struct folded_sum *sum = &sums->items.data[place];
    sums->overflowed |= __builtin_add_overflow(sum->digits, weight.digits, &sum->digits);
    sum->lines += lines;
    return true;
}

bool *folded_sums_find_callers(const struct folded_sums *sums, const struct profile *profile,
                               whet_error *err)
{
    const struct profile_stack *stacks = profile->stacks.data;
    bool *is_caller = heap_new(bool, profile->stacks.count, err);
    for (size_t i = 0; is_caller && i < sums->items.count; i++)
        for (uint32_t at = stacks[sums->items.data[i].stack].caller; at && !is_caller[at];
             at = stacks[at].caller)
            is_caller[at] = true;
    return is_caller;
}

/* A total that is too large saturates, and choosing the samples then fails. */
static uint64_t rescaled_magnitude(__int128 digits, unsigned from, unsigned to)
{
    if ((from != to && !weight_rescale(&digits, from, to)) || digits > UINT64_MAX ||
        digits < -(__int128)UINT64_MAX)
        return UINT64_MAX;
    return (uint64_t)(digits < 0 ? -digits : digits);
}

/* The total must stay below 2^62, which leaves room for rounding and for a sign. */
static unsigned decimals_that_fit(const struct folded_sums *sums, const struct profile_event *event)
{
    unsigned decimals = MAX(sums->decimals, (unsigned)event->decimals);
    double total = 0;
    for (size_t i = 0; decimals && i < sums->items.count; i++)
        total += __builtin_fabs((double)sums->items.data[i].digits);
    total = total / (double)weight_of_one(sums->decimals) +
            (double)event->samples / (double)weight_of_one(event->decimals);
    while (decimals && total * (double)weight_of_one(decimals) > 0x1p62)
        decimals--;
    return decimals;
}

static void set_decimals(struct profile *profile, uint32_t id, unsigned decimals)
{
    struct profile_event *event = &profile->events.data[id];
    if (event->decimals == decimals)
        return;
    event->samples = 0;
    for (size_t i = 0; i < profile->samples.count; i++) {
        struct profile_sample *sample = &profile->samples.data[i];
        if (sample->event != id)
            continue;
        sample->weight = rescaled_magnitude(sample->weight, event->decimals, decimals);
        sample->count = rescaled_magnitude(sample->count, event->decimals, decimals);
        event->samples = saturating_add(event->samples, sample->count);
    }
    event->decimals = (uint8_t)decimals;
}

bool folded_sums_move(const struct folded_sums *sums, struct profile *profile, uint32_t event,
                      whet_error *err)
{
    unsigned decimals = decimals_that_fit(sums, &profile->events.data[event]);
    set_decimals(profile, event, decimals);
    profile->events.data[event].lacks_counts = true;
    if (!profile_reserve_samples(profile, sums->items.count, err))
        return false;
    for (size_t i = 0; i < sums->items.count; i++) {
        const struct folded_sum *sum = &sums->items.data[i];
        if (i + PREFETCH_DISTANCE < sums->items.count)
            profile_prefetch_sum(
                profile,
                &(struct profile_sample){.stack = sum[PREFETCH_DISTANCE].stack, .event = event});
        uint64_t weight = sums->overflowed
                              ? UINT64_MAX
                              : rescaled_magnitude(sum->digits, sums->decimals, decimals);
        struct profile_sample sample = {.stack = sum->stack,
                                        .event = event,
                                        .weight = weight,
                                        .count = weight,
                                        .signs = sum->digits < 0 ? PROFILE_NEGATIVE : 0};
        if (sum->stack && !profile_add_sample(profile, sample, err))
            return false;
    }
    return true;
}

void folded_sums_free(struct folded_sums *sums)
{
    vec_free(&sums->items);
    vec_free(&sums->places);
    table_free(&sums->index);
}
