/* SPDX-License-Identifier: MIT
 * Summaries of runs, and the ratio of paired runs with an interval that assumes no distribution. */
#pragma once

#include "bench/bench.h"

/* `count` values, `stride` apart. NAN stands for a run that has no value. */
struct series {
    const double *values;
    size_t count, stride;
};

bool statistics_summarize(struct series series, struct bench_summary *out, whet_error *err);

/* The typical ratio of `series` to `base`, pair by pair. The interval misses the true ratio with a
 * probability of at most `risk`. Swapping the two series gives the reciprocals. */
bool statistics_compare(struct series base, struct series series, double risk,
                        struct bench_change *out, whet_error *err);

/* A "look" is a test of whether the intervals are tight enough to stop. The 5% risk of a wrong
 * interval is shared out in advance between the looks, so that the confidence is 95% wherever the
 * measuring stops. The last look is forced by the time, the limit of rounds or a signal; the early
 * looks are numbered from 0. */
#define STATISTICS_LAST_RISK 0.035

double statistics_early_risk(size_t look);

/* The number of rounds at the next early look, given the number at the previous look. */
size_t statistics_next_look(size_t rounds);
