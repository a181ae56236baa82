/* SPDX-License-Identifier: MIT
 * Adds up the recordings of a profile. */
#include "profile/origin.h"

static void add_text(struct origin_text *all, whet_bytes text)
{
    if (all->first.size == 0)
        all->first = text;
    all->differs |= text.size && !bytes_equal(text, all->first);
}

static void add_time(struct origin_time *all, uint64_t nanoseconds)
{
    all->nanoseconds = saturating_add(all->nanoseconds, nanoseconds);
    all->inputs += nanoseconds != 0;
}

struct origin profile_origin(const struct profile *profile)
{
    struct origin all = {.inputs = profile->recordings.count};
    for (size_t i = 0; i < all.inputs; i++) {
        const struct profile_recording *next = &profile->recordings.data[i];
        add_text(&all.command, profile_string(profile, next->command));
        add_text(&all.host, profile_string(profile, next->host));
        add_time(&all.duration, next->duration);
        add_time(&all.cpu_time, next->counted_cpu ? next->counted_cpu : next->sampled_cpu);
        all.is_unfinished |= next->is_unfinished;
        all.omits_kernel |= next->omits_kernel;
        all.sums_samples |= !next->counted_cpu && next->sampled_cpu;
    }
    return all;
}
