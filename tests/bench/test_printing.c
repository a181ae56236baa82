/* SPDX-License-Identifier: MIT
 * The table, Markdown and JSON of results whose runs are given. */
#include <math.h>

#include "bench/rounds.h"
#include "support/support.h"

enum format {
    TABLE,
    COLOR,
    MARKDOWN,
    JSON
};

/* The second command takes 80% of the time, and the third from 2% less to 3% more. */
static enum run_outcome give_run(void *context, size_t command, size_t padding, double *values,
                                 whet_error *err)
{
    (void)padding;
    (void)err;
    size_t round = (*(size_t *)context)++ / 3;
    double factors[] = {1, 0.8, round % 2 ? 0.98 : 1.0295};
    double run[] = {(round == 3 ? 2 : 0.1) * factors[command],
                    0x1p-10,
                    command == 1 ? 3e9 : 999.6e6,
                    NAN,
                    NAN,
                    command == 2 ? NAN : 1234567};
    memcpy(values, run, sizeof run);
    return RUN_DONE;
}

static double give_seconds(void *context)
{
    (void)context;
    return 8;
}

static char *print(enum format format, const char *second_name, size_t rounds)
{
    struct bench_result commands[] = {{.name = "old"}, {.name = second_name}, {.name = "copy"}};
    struct bench_results results = {
        commands,
        {{.name = "wall-time", .unit = BENCH_SECONDS},
         {.name = "cpu-time", .unit = BENCH_SECONDS},
         {.name = "peak-memory", .unit = BENCH_BYTES},
         {"cycles", BENCH_COUNT, .unavailable = "why"},
         {"branch-misses", BENCH_COUNT, .unavailable = "why"},
         {"instructions", BENCH_COUNT, .scaled = true}},
        .command_count = 3,
        .metric_count = 6,
    };
    size_t runs = 0;
    struct runner runner = {give_run, give_seconds, .context = &runs};
    struct bench_options options = {.min_rounds = rounds, .max_rounds = rounds};
    whet_error err;
    struct output out;
    CHECK_OK(rounds_measure(&runner, &options, &results, &err));
    CHECK_OK(output_open(&out, "printed", &err));
    if (format == JSON)
        bench_write_json(&results, &out);
    else if (format == MARKDOWN)
        bench_write_markdown(&results, &out);
    else
        bench_write_table(&results, format == COLOR, &out);
    CHECK_OK(output_finish(&out, &err));
    bench_results_free(&results);
    return (char *)read_file("printed").data;
}

TEST(the_table_has_every_column_and_a_verdict_for_each_command)
{
    const char *table = print(TABLE, "new", 10);
    CHECK_CONTAINS(
        table,
        "Command 2: new\n"
        "                   mean ± σ            min … max        outliers  change\n"
        "  wall-time      232 ms ± 481 ms   80.0 ms … 1.60 s      1 (10%)  -20.0% (-20.0% … "
        "-20.0%)\n"
        "  cpu-time       977 us ± 0 ns      977 us … 977 us      0 ( 0%)  +0.0% (+0.0% … +0.0%)\n"
        "  peak-memory   3.00 GB ± 0 B      3.00 GB … 3.00 GB     0 ( 0%)  +200.1% (");
    CHECK_CONTAINS(table, "  peak-memory   1.00 GB ± 0 B ");
    CHECK_CONTAINS(table, "  instructions   1.23 M ± 0 ");
    CHECK_CONTAINS(table,
                   "  instructions  not counted\n\n"
                   "cycles, branch-misses: unavailable (why)\n"
                   "instructions: scaled up from the part of the time that it had a counter\n"
                   "10 rounds in 8.00 s, the most allowed. Intervals have 95% confidence.\n"
                   "new: faster, 1.250× as fast (1.250 … 1.250)\n"
                   "copy: no difference detected above 3.0%\n");
    CHECK_LACKS(table, "\033");
    CHECK_CONTAINS(print(COLOR, "new", 10), "new: \033[32mfaster\033[m,");
}

TEST(one_round_has_neither_spread_nor_verdict)
{
    const char *table = print(TABLE, "new", 1);
    CHECK_CONTAINS(table, "80.0 ms ± ?        80.0 ms … 80.0 ms     0 ( 0%)  -20.0%\n");
    CHECK_CONTAINS(table, "new: too few rounds for a verdict\n");
    print(JSON, "new", 1);
    assert_string_equal(sh("jq -c '.commands[1] | [.verdict, (.metrics[\"wall-time\"] | "
                           ".deviation, .change.low, .change.high)]' printed"),
                        "[\"undecided\",null,null,null]\n");
}

TEST(json_has_null_for_what_was_not_measured)
{
    print(JSON, "new", 10);
    assert_string_equal(
        sh("jq -c '[.rounds, .ended_by, .unavailable, .commands[].verdict]' printed"),
        "[10,\"rounds\",{\"cycles\":\"why\",\"branch-misses\":\"why\"},"
        "null,\"faster\",\"no-difference\"]\n");
    assert_string_equal(
        sh("jq -c '.commands[1].metrics | [.cycles, .instructions.scaled, .instructions.mean, "
           "(.[\"wall-time\"] | .median, .outliers, .runs[2:4], (.change.ratio * 1e6 | round))]' "
           "printed"),
        "[null,true,1234567,0.08,1,[0.08,1.6],800000]\n");
}

TEST(names_stay_text)
{
    const char *name = "a|b <i>`c`*\"\\ [d](e)\n\033[2J\xff";
    CHECK_CONTAINS(print(TABLE, name, 10), "\na|b <i>`c`*\"\\ [d](e)\\x0a\\x1b[2J\\xff: faster");
    const char *page = print(MARKDOWN, name, 10);
    CHECK_CONTAINS(page,
                   "**Command 2:** a\\|b \\<i\\>\\`c\\`\\*\"\\\\ \\[d\\](e)\\x0a\\x1b\\[2J\\xff\n\n"
                   "| | mean ± σ | min … max | outliers | change |\n"
                   "| --- | --- | --- | --- | --- |\n"
                   "| wall-time | 232 ms ± 481 ms | 80.0 ms … 1.60 s | 1 (10%) | **-20.0% (");
    assert_string_equal(sh("awk -F'|' '/^[|]/ { print NF }' printed | sort -u"), "7\n");
    print(JSON, name, 10);
    assert_string_equal(sh("jq -j '.commands[1].name' printed"),
                        "a|b <i>`c`*\"\\ [d](e)\n\033[2J\xef\xbf\xbd");
}
