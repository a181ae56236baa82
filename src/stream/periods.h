/* SPDX-License-Identifier: MIT
 * Profiles weigh each sample by its period. These sums convert a weight back to samples. */
#pragma once

#include "base/compiler.h"

/* The periods of a set of samples. Zeroed, the set is empty. */
struct stream_periods {
    uint64_t samples, sum;
    uint64_t unit; /* The greatest common divisor of the periods. */
};

static inline void stream_periods_add(struct stream_periods *periods, struct stream_periods more)
{
    periods->samples = saturating_add(periods->samples, more.samples);
    periods->sum = saturating_add(periods->sum, more.sum);
    while (more.unit && more.unit != periods->unit) {
        uint64_t rest = periods->unit % more.unit;
        periods->unit = more.unit;
        more.unit = rest;
    }
}

/* The number of samples that a weight stands for; at least 1 unless the weight is 0. */
static inline uint64_t stream_periods_divide(struct stream_periods periods, uint64_t weight)
{
    if (weight == 0 || periods.sum <= periods.samples)
        return weight;
    unsigned __int128 scaled = (unsigned __int128)weight * periods.samples + periods.sum / 2;
    return MAX((uint64_t)(scaled / periods.sum), 1U);
}
