/* SPDX-License-Identifier: MIT
 * Summaries and intervals, against known answers and against listing every case. */
#include <math.h>

#include "bench/counters.h"
#include "bench/statistics.h"
#include "support/support.h"

#define CHECK_NEAR(got, want)                                                                      \
    (fabs((got) - (want)) < 1e-7 ? (void)0                                                         \
                                 : FAIL("%s is %.9g, not %.9g", #got, got, (double)(want)))

static struct bench_change compare(const double *base, const double *values, size_t count,
                                   double risk)
{
    whet_error err;
    struct bench_change change;
    CHECK_OK(statistics_compare((struct series){base, count, 1}, (struct series){values, count, 1},
                                risk, &change, &err));
    return change;
}

static struct bench_change compare_logs(const double *logs, size_t count, double risk)
{
    double ones[256] = {0}, values[256] = {0};
    for (size_t i = 0; i < count; i++) {
        ones[i] = 1;
        values[i] = exp(logs[i]);
    }
    return compare(ones, values, count, risk);
}

TEST(a_summary_skips_missing_runs_and_counts_outliers)
{
    whet_error err;
    struct bench_summary s;
    const double values[] = {4, 2, NAN, 4, 5, 9, 5, 7, 4};
    CHECK_OK(statistics_summarize((struct series){values, COUNT_OF(values), 1}, &s, &err));
    assert_int_equal(s.count, 8);
    CHECK_NEAR(s.mean, 5);
    CHECK_NEAR(s.deviation, sqrt(32.0 / 7));
    CHECK_NEAR(s.median, 4.5);
    CHECK(s.min == 2 && s.max == 9);
    assert_int_equal(s.outliers, 1); /* The fences are at 1.75 and 7.75. */
    CHECK_OK(statistics_summarize((struct series){values + 2, 1, 1}, &s, &err));
    assert_int_equal(s.count, 0);
}

static int by_value(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

/* How many Walsh averages lie at or outside each end of the interval: one more than the critical
 * value of the signed-rank test. */
static size_t reference_rank(size_t pairs, double risk)
{
    size_t most = pairs * (pairs + 1) / 2, rank = 0;
    double *chance = lasting(most + 1, sizeof *chance);
    chance[0] = 1;
    for (size_t i = 1; i <= pairs; i++)
        for (size_t sum = most + 1; sum-- > 0;)
            chance[sum] = (chance[sum] + (sum >= i ? chance[sum - i] : 0)) / 2;
    for (double tail = 0; (tail += chance[rank]) <= risk / 2;)
        rank++;
    return rank;
}

TEST(the_reference_has_the_critical_values_of_the_usual_table)
{
    assert_int_equal(reference_rank(5, 0.05), 0);
    assert_int_equal(reference_rank(10, 0.05), 8 + 1);
    assert_int_equal(reference_rank(20, 0.05), 52 + 1);
    assert_int_equal(reference_rank(30, 0.01), 109 + 1);
}

TEST(the_interval_is_that_of_the_listed_walsh_averages)
{
    static double logs[150], averages[150 * 151 / 2];
    static const double risks[] = {0.035, 0.002, 0.0001};
    uint64_t seed = 1;
    for (size_t pairs = 1; pairs <= COUNT_OF(logs); pairs += pairs < 70 ? 1 : 20) {
        size_t count = 0;
        uint64_t steps = pairs % 2 ? 8 : 1 << 20; /* Every other case is full of ties. */
        for (size_t i = 0; i < pairs; i++) {
            logs[i] = (double)random_below(&seed, steps) / (double)steps - 0.4;
            for (size_t k = 0; k <= i; k++)
                averages[count++] = (logs[i] + logs[k]) / 2;
        }
        qsort(averages, count, sizeof *averages, by_value);
        for (size_t i = 0; i < COUNT_OF(risks); i++) {
            struct bench_change change = compare_logs(logs, pairs, risks[i]);
            CHECK_NEAR(log(change.ratio), (averages[count / 2] + averages[(count - 1) / 2]) / 2);
            size_t rank = reference_rank(pairs, risks[i]);
            assert_int_equal(change.verdict == BENCH_UNDECIDED, rank == 0);
            if (!rank)
                continue;
            /* Past 60 pairs it may be a little wider, but never narrower. */
            size_t widest = pairs <= 60 ? rank : rank - rank / 20;
            CHECK(log(change.low) < averages[rank - 1] + 1e-7);
            CHECK(log(change.low) > averages[widest - 1] - 1e-7);
            CHECK(log(change.high) > averages[count - rank] - 1e-7);
            CHECK(log(change.high) < averages[count - widest] + 1e-7);
        }
    }
}

/* For identical commands every pattern of signs is as likely, so this is the exact rate. */
TEST(few_of_all_patterns_of_signs_get_a_verdict)
{
    const double sizes[] = {0.001, 0.002, 0.002, 0.004, 0.01, 0.011, 0.02, 0.03, 0.1, 0.4, 3};
    size_t verdicts = 0, patterns = 1 << COUNT_OF(sizes);
    for (size_t pattern = 0; pattern < patterns; pattern++) {
        double logs[COUNT_OF(sizes)];
        for (size_t i = 0; i < COUNT_OF(sizes); i++)
            logs[i] = pattern >> i & 1 ? sizes[i] : -sizes[i];
        verdicts += compare_logs(logs, COUNT_OF(logs), 0.035).verdict != BENCH_SAME;
    }
    assert_in_range(verdicts, patterns * 20 / 1000, patterns * 35 / 1000);
}

TEST(swapping_the_commands_mirrors_the_result)
{
    static const enum bench_verdict mirrored[] = {BENCH_NO_RATIO, BENCH_UNDECIDED, BENCH_SAME,
                                                  BENCH_SLOWER, BENCH_FASTER};
    uint64_t seed = 2;
    unsigned seen = 0;
    for (uint64_t trial = 0; trial < 500; trial++) {
        double a[100], b[100];
        size_t count = 1 + random_below(&seed, COUNT_OF(a));
        for (size_t i = 0; i < count; i++) {
            a[i] = (double)(10 + random_below(&seed, 30));
            b[i] = (double)(5 + trial % 10 + random_below(&seed, 30));
        }
        struct bench_change there = compare(a, b, count, 0.035), back = compare(b, a, count, 0.035);
        assert_int_equal(back.verdict, mirrored[there.verdict]);
        CHECK_NEAR(there.ratio * back.ratio, 1);
        if (there.verdict != BENCH_UNDECIDED)
            CHECK_NEAR(there.low * back.high, 1);
        seen |= 1u << there.verdict;
    }
    assert_int_equal(__builtin_popcount(seen), 4);
}

TEST(wild_runs_do_not_move_the_ratio)
{
    double logs[40];
    for (size_t i = 0; i < COUNT_OF(logs); i++)
        logs[i] = i % 10 ? log(0.9) : log(1000);
    struct bench_change change = compare_logs(logs, COUNT_OF(logs), 0.035);
    assert_int_equal(change.verdict, BENCH_FASTER);
    CHECK_NEAR(change.high, 0.9);
}

TEST(zeros_have_no_ratio_and_missing_runs_lose_their_pair)
{
    assert_int_equal(compare((double[]){1, 0}, (double[]){1, 1}, 2, 0.035).verdict, BENCH_NO_RATIO);
    assert_int_equal(compare((double[]){NAN}, (double[]){1}, 1, 0.035).verdict, BENCH_NO_RATIO);
    double ratio = compare((double[]){NAN, 1, 9}, (double[]){7, 2, NAN}, 3, 0.035).ratio;
    CHECK_NEAR(ratio, 2);
}

TEST(all_the_looks_together_risk_five_percent)
{
    double risk = STATISTICS_LAST_RISK;
    size_t look = 0;
    for (size_t rounds = 0; (rounds = statistics_next_look(rounds)) <= BENCH_MAX_ROUNDS;)
        risk += statistics_early_risk(look++);
    CHECK(look > 20 && risk > 0.045 && risk <= 0.05);
}

TEST(a_shared_counter_is_scaled_and_one_that_never_ran_is_not_zero)
{
    CHECK(counter_scale((struct counter_reading){1000, 50, 50}) == 1000);
    CHECK(counter_scale((struct counter_reading){1000, 50, 20}) == 2500);
    CHECK(counter_scale((struct counter_reading){0, 50, 20}) == 0);
    CHECK(isnan(counter_scale((struct counter_reading){0, 50, 0})));
    /* An hour of cycles, whose product with the time is beyond 64 bits. */
    CHECK(counter_scale((struct counter_reading){1ull << 42, 1ull << 42, 1ull << 40}) == 0x1p44);
}
