/* SPDX-License-Identifier: MIT
 * Summaries of runs, and the ratio of paired runs with an interval that assumes no distribution. */
#pragma once

#include "bench/bench.h"

/* Every `stride`th value. A NAN is a run without one. */
struct series {
    const double *values;
    size_t count, stride;
};

bool statistics_summarize(struct series series, struct bench_summary *out, whet_error *err);

/* The typical ratio of `series` to `base`, pair by pair. The interval misses it with a probability
 * of at most `risk`. Swapping the two gives the reciprocals. */
bool statistics_compare(struct series base, struct series series, double risk,
                        struct bench_change *out, whet_error *err);

/* The 5% risk of a wrong interval is shared out in advance between the looks at the data, so that
 * it holds at whichever of them the measuring stops. The last look is the one that time, the limit
 * of rounds or a signal forces; the early ones are numbered from 0. */
#define STATISTICS_LAST_RISK 0.035

double statistics_early_risk(size_t look);

/* The rounds at the next early look, given those at the one before. */
size_t statistics_next_look(size_t rounds);
