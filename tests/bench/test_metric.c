/* SPDX-License-Identifier: MIT
 * Numbers in a command's output, and the direction of a verdict. */
#include <math.h>

#include "bench/metric.h"
#include "support/support.h"

/* The number, or the error's message. */
static const char *find(const char *pattern, const char *output)
{
    regex_t compiled;
    whet_error err;
    struct printed found;
    CHECK_OK(metric_compile(pattern, &compiled, &err));
    bool ok = metric_find(&compiled, text("%s", output), strlen(output), &found, &err);
    regfree(&compiled);
    return ok ? text("%.10g%s", found.value, found.scale) : text("%s", err.message);
}

TEST(the_last_match_gives_the_number)
{
    static const char *const cases[][3] = {
        {"([0-9.]+) requests", "GET: 1.5 requests\rGET: 81300.81 requests, p50=0.3\n", "81300.81"},
        {"^rate.*", "rate 1\rrate: 2 at most\r\nno rate 4\n", "2"},
        {"p99=([^ ]*)", "p99=1 p99=0.25ms", "0.25ms"},
        {"^[0-9]", "1 2 3", "1"},
        {"[0-9]+", "took 12.5 s.", "12.5"},
        {".*([0-9]) s", "took 125 s", "125"},
        {"t=.*", "t=.5", "0.5"},
        {"t=.*", "t=1.5e+3.", "1500"},
        {"run-.*", "run-7, the last", "7"},
        {"[0-9,.]+ ops", "1,234,567 ops", "1234567"},
        {"[0-9,.]+ ops", "1,234.5 ops", "1234.5"},
        {",([0-9]+),", "100,200,300", "200"},
        {":([0-9]+)", "cpu1:500 msgs", "500"},
        {"[0-9]+", "3 µs", "3us"},
        {"[0-9]+", "3 KiB/s", "3k"},
        {"x*", "1\n\n", "nan"},
        {"x", "", "nan"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(find(cases[i][0], cases[i][1]), cases[i][2]);
}

TEST(a_doubtful_number_is_refused)
{
    static const char *const cases[][3] = {
        {".* ops", "1,234 ops", "'1,234', whose comma"},
        {".* ops", "1,5 ops", "'1,5', whose comma"},
        {".* ops", "1.234,5 ops", "whose comma"},
        {"([0-9.]+) ops", "1,234.5 ops", "'1,234.5', of which the pattern matches only a part"},
        {"p99: .*", "p99: 5", "'p99: 5', which has several numbers"},
        {"t=(.*)", "t=\033[32m5", "several numbers"},
        {"([0-9.]+)s", "1m2.5s", "'2.5', which is only a part"},
        {"t=([0-9.]+)", "t=1:02.5", "'1', which is only a part"},
        {"v.*", "v1.2.3", "'1.2.3', which is not a number"},
        {"t=.*", "t=1e999", "not a number"},
        {"t=.*", "t=nan", "should have found a number"},
        {"t=.*", "t=0.0", "above zero"},
        {"[0-9]+", "t=-3", "'-3', but only"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        CHECK_CONTAINS(find(cases[i][0], cases[i][1]), cases[i][2]);
}

TEST(runs_must_print_one_unit)
{
    CHECK_CONTAINS(
        attempt("whet bench -r 1 --metric 'lower:[0-9.]+' 'echo 900 ms' 'echo 1.1 s'").err,
        "have it print one fixed unit");
    CHECK_CONTAINS(sh("whet bench -r 6 --metric 'lower:[0-9.]+' 'echo 1.1 s' 'echo 2 seconds'"),
                   "1.10 ± 0 ");
}

static struct bench_change speed_by(const char *criterion)
{
    struct bench_command commands[] = {
        {"a", .argv = (char *[]){"echo", "n=100", NULL}},
        {"b", .argv = (char *[]){"sh", "-c", "echo n=1; echo n=400 >&2", NULL}},
    };
    struct bench_options options = BENCH_OPTIONS_INIT;
    CLEANUP(bench_results_free) struct bench_results results = {0};
    whet_error err;
    options.seconds = 1000;
    CHECK_OK(bench_parse_criterion(criterion, &options.criterion, &err));
    CHECK_OK(bench_run(commands, COUNT_OF(commands), &options, &results, &err));
    assert_int_equal(results.rounds, 12); /* The first look finds the number precise. */
    return bench_speed(&results, 1);
}

TEST(a_speed_above_one_is_better_in_either_direction)
{
    struct bench_change higher = speed_by("higher:n=.*"), lower = speed_by("lower:n=(.*)");
    CHECK(higher.verdict == BENCH_FASTER && fabs(higher.low - 4) < 1e-6);
    CHECK(lower.verdict == BENCH_SLOWER && fabs(lower.high - 0.25) < 1e-6);
}
