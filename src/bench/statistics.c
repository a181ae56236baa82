/* SPDX-License-Identifier: MIT
 * The Hodges-Lehmann estimate of paired log ratios, with the interval of Wilcoxon's signed ranks.
 *
 * If two commands are the same, only the random order decides which of them got the slower run of a
 * round. So each log ratio is as likely to have one sign as the other, whatever the drift, skew and
 * outliers, and that is all that signed ranks need. */
#include "bench/statistics.h"

#include <math.h>

/* Log ratios are whole multiples of this, so that sums and ties are exact. */
#define LOG_STEP 0x1p-30

enum {
    MAX_EXACT_PAIRS = 60,
    MAX_EXACT_RANK = MAX_EXACT_PAIRS * (MAX_EXACT_PAIRS + 1) / 4,
};

static int compare_values(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

static double quantile(const double *sorted, size_t count, double share)
{
    double place = share * (double)(count - 1);
    size_t below = (size_t)place, above = MIN(below + 1, count - 1);
    return sorted[below] + (place - (double)below) * (sorted[above] - sorted[below]);
}

bool statistics_summarize(struct series series, struct bench_summary *out, whet_error *err)
{
    AUTO_FREE double *values = heap_new(double, series.count, err);
    if (!values)
        return false;
    size_t count = 0;
    double sum = 0, squares = 0;
    for (size_t i = 0; i < series.count; i++)
        if (!isnan(series.values[i * series.stride]))
            sum += values[count++] = series.values[i * series.stride];
    *out = (struct bench_summary){.count = count};
    if (!count)
        return true;
    qsort(values, count, sizeof *values, compare_values);
    /* Rounding in the sum would give equal values a deviation. */
    out->mean = values[0] == values[count - 1] ? values[0] : sum / (double)count;
    out->median = quantile(values, count, 0.5);
    out->min = values[0];
    out->max = values[count - 1];
    /* Tukey's fences. */
    double lower = quantile(values, count, 0.25), upper = quantile(values, count, 0.75);
    double reach = 1.5 * (upper - lower);
    for (size_t i = 0; i < count; i++) {
        squares += (values[i] - out->mean) * (values[i] - out->mean);
        out->outliers += values[i] < lower - reach || values[i] > upper + reach;
    }
    out->deviation = count > 1 ? sqrt(squares / (double)(count - 1)) : 0;
    return true;
}

/* The greatest r such that a sum of signed ranks is below r with a chance of at most `tail`. */
static uint64_t exact_rank(size_t pairs, double tail)
{
    uint64_t ways[MAX_EXACT_RANK + 1] = {1};
    size_t middle = pairs * (pairs + 1) / 4;
    for (size_t rank = 1; rank <= pairs; rank++)
        for (size_t sum = MIN(middle, rank * (rank + 1) / 2); sum >= rank; sum--)
            ways[sum] += ways[sum - rank];
    uint64_t allowed = (uint64_t)ldexp(tail, (int)pairs), rank = 0;
    for (; rank < middle && ways[rank] <= allowed; rank++)
        allowed -= ways[rank];
    return rank;
}

/* exact_rank() by the normal approximation, whose heavier tails err towards a wide interval. */
static uint64_t approximate_rank(size_t pairs, double tail)
{
    double low = 0, high = 16;
    while (high - low > 1e-9) {
        double z = (low + high) / 2;
        if (erfc(z / M_SQRT2) / 2 > tail)
            low = z;
        else
            high = z;
    }
    double n = (double)pairs;
    return (uint64_t)fmax(0, n * (n + 1) / 4 - high * sqrt(n * (n + 1) * (2 * n + 1) / 24) + 0.5);
}

static uint64_t count_sums_up_to(const int64_t *sorted, size_t count, int64_t limit)
{
    uint64_t sums = 0;
    for (size_t first = 0, end = count; first < end;) {
        if (sorted[first] + sorted[end - 1] > limit)
            end--;
        else
            sums += end - first++;
    }
    return sums;
}

/* A Walsh average is the mean of two values, or of a value with itself. This finds the `rank`th
 * smallest, counting from 1. There are too many to list, so it bisects their range. */
static double walsh_average(const int64_t *sorted, size_t count, uint64_t rank)
{
    int64_t low = 2 * sorted[0], high = 2 * sorted[count - 1];
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (count_sums_up_to(sorted, count, middle) < rank)
            low = middle + 1;
        else
            high = middle;
    }
    return (double)low * LOG_STEP / 2;
}

static int compare_logs(const void *a, const void *b)
{
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

bool statistics_compare(struct series base, struct series series, double risk,
                        struct bench_change *out, whet_error *err)
{
    *out = (struct bench_change){.verdict = BENCH_NO_RATIO};
    AUTO_FREE int64_t *logs = heap_new(int64_t, series.count, err);
    if (!logs)
        return false;
    size_t pairs = 0;
    for (size_t i = 0; i < series.count; i++) {
        double before = base.values[i * base.stride], after = series.values[i * series.stride];
        if (before == 0 || after == 0)
            return true;
        if (!isnan(before) && !isnan(after))
            logs[pairs++] = llround((log(after) - log(before)) / LOG_STEP);
    }
    if (!pairs)
        return true;
    qsort(logs, pairs, sizeof *logs, compare_logs);
    uint64_t averages = (uint64_t)pairs * (pairs + 1) / 2;
    double below = walsh_average(logs, pairs, (averages + 1) / 2);
    double above = averages % 2 ? below : walsh_average(logs, pairs, averages / 2 + 1);
    *out = (struct bench_change){
        .verdict = BENCH_UNDECIDED, .ratio = exp((below + above) / 2), .high = INFINITY};
    uint64_t rank = (pairs <= MAX_EXACT_PAIRS ? exact_rank : approximate_rank)(pairs, risk / 2);
    if (!rank)
        return true;
    out->low = exp(walsh_average(logs, pairs, rank));
    out->high = exp(walsh_average(logs, pairs, averages + 1 - rank));
    out->verdict = out->high < 1 ? BENCH_FASTER : out->low > 1 ? BENCH_SLOWER : BENCH_SAME;
    return true;
}

double statistics_early_risk(size_t look)
{
    /* Over all looks, 6 / ((look + 6) * (look + 7)) adds up to 1, and it shrinks slowly. */
    return (0.05 - STATISTICS_LAST_RISK) * 6 / (double)((look + 6) * (look + 7));
}

size_t statistics_next_look(size_t rounds)
{
    /* Fewer than 10 pairs give no interval at an early look's risk. The order of two commands is in
     * balance at each multiple of 4. */
    return (size_t)align_up(MAX(rounds + rounds / 2, 12), 4);
}
