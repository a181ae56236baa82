/* SPDX-License-Identifier: MIT
 * Writes a benchmark's results as JSON, including the value of every run. */
#include "base/json.h"

#include <math.h>

#include "bench/bench.h"

/* A whole number keeps all its digits. NAN, for what was not measured, becomes null. */
static void write_number(struct json *j, const char *key, double value)
{
    if (isfinite(value))
        output_format(json_raw(j, key), "%.*g", value == floor(value) ? 17 : 10, value);
    else
        json_null(j, key);
}

static void write_change(struct json *j, const struct bench_change *change)
{
    if (change->verdict == BENCH_NO_RATIO) {
        json_null(j, "change");
        return;
    }
    bool bounded = change->verdict != BENCH_UNDECIDED;
    json_open(j, "change", '{');
    write_number(j, "ratio", change->ratio);
    write_number(j, "low", bounded ? change->low : NAN);
    write_number(j, "high", bounded ? change->high : NAN);
    json_close(j, '}');
}

static void write_metric(struct json *j, const struct bench_results *results, size_t command,
                         size_t metric)
{
    const struct bench_summary *summary = &results->commands[command].summaries[metric];
    json_break(j, 4);
    json_key(j, bytes_of(results->metrics[metric].name));
    if (!summary->count) {
        json_null(j, NULL);
        return;
    }
    json_open(j, NULL, '{');
    write_number(j, "mean", summary->mean);
    write_number(j, "deviation", summary->count > 1 ? summary->deviation : NAN);
    write_number(j, "median", summary->median);
    write_number(j, "min", summary->min);
    write_number(j, "max", summary->max);
    json_number(j, "outliers", summary->outliers);
    json_boolean(j, "scaled", results->metrics[metric].scaled);
    json_break(j, 5);
    write_change(j, &results->commands[command].changes[metric]);
    json_break(j, 5);
    json_open(j, "runs", '[');
    for (size_t round = 0; round < results->rounds; round++)
        write_number(j, NULL, bench_value(results, round, command, metric));
    json_close(j, ']');
    json_close(j, '}');
}

static void write_command(struct json *j, const struct bench_results *results, size_t command)
{
    static const char *const verdicts[] = {
        [BENCH_UNDECIDED] = "undecided",
        [BENCH_SAME] = "no-difference",
        [BENCH_FASTER] = "faster",
        [BENCH_SLOWER] = "slower",
    };
    const char *verdict = verdicts[results->commands[command].changes[BENCH_WALL].verdict];
    json_break(j, 2);
    json_open(j, NULL, '{');
    json_string(j, "name", bytes_of(results->commands[command].name));
    if (verdict)
        json_string(j, "verdict", bytes_of(verdict));
    else
        json_null(j, "verdict");
    json_open(j, "metrics", '{');
    for (size_t metric = 0; metric < results->metric_count; metric++)
        write_metric(j, results, command, metric);
    json_close(j, '}');
    json_close(j, '}');
}

void bench_write_json(const struct bench_results *results, struct output *out)
{
    static const char *const endings[] = {
        [BENCH_PRECISE] = "precision",
        [BENCH_OUT_OF_TIME] = "time",
        [BENCH_OUT_OF_ROUNDS] = "rounds",
        [BENCH_INTERRUPTED] = "signal",
    };
    struct json j = {.out = out, .style = {.objects = JSON_SPACED, .arrays = JSON_SPACED}};
    json_open(&j, NULL, '{');
    json_number(&j, "rounds", results->rounds);
    json_string(&j, "ended_by", bytes_of(endings[results->ending]));
    write_number(&j, "seconds", results->seconds);
    json_break(&j, 1);
    json_open(&j, "unavailable", '{');
    for (size_t i = 0; i < results->metric_count; i++) {
        if (!results->metrics[i].unavailable)
            continue;
        json_break(&j, 2);
        json_key(&j, bytes_of(results->metrics[i].name));
        json_string(&j, NULL, bytes_of(results->metrics[i].unavailable));
    }
    json_close(&j, '}');
    json_break(&j, 1);
    json_open(&j, "commands", '[');
    for (size_t i = 0; i < results->command_count; i++)
        write_command(&j, results, i);
    json_close(&j, ']');
    json_close(&j, '}');
}
