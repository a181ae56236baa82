/* SPDX-License-Identifier: MIT
 * Writes a benchmark's results as JSON, including the value of every run. */
#include "base/json.h"

#include <math.h>

#include "bench/bench.h"

/* A whole number keeps all its digits. */
void bench_json_number(struct json *j, const char *key, double value)
{
    if (isfinite(value))
        output_format(json_raw(j, key), "%.*g", value == floor(value) ? 17 : 10, value);
    else
        json_null(j, key);
}

static void write_change(struct json *j, const char *key, const struct bench_change *change)
{
    if (change->verdict == BENCH_NO_RATIO) {
        json_null(j, key);
        return;
    }
    bool bounded = change->verdict != BENCH_UNDECIDED;
    json_open(j, key, '{');
    bench_json_number(j, "ratio", change->ratio);
    bench_json_number(j, "low", bounded ? change->low : NAN);
    bench_json_number(j, "high", bounded ? change->high : NAN);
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
    bench_json_number(j, "mean", summary->mean);
    bench_json_number(j, "deviation", summary->count > 1 ? summary->deviation : NAN);
    bench_json_number(j, "median", summary->median);
    bench_json_number(j, "min", summary->min);
    bench_json_number(j, "max", summary->max);
    json_number(j, "outliers", summary->outliers);
    json_boolean(j, "scaled", results->metrics[metric].scaled);
    json_break(j, 5);
    write_change(j, "change", &results->commands[command].changes[metric]);
    json_break(j, 5);
    json_open(j, "runs", '[');
    for (size_t round = 0; round < results->rounds; round++)
        bench_json_number(j, NULL, bench_value(results, round, command, metric));
    json_close(j, ']');
    json_close(j, '}');
}

const char *bench_verdict_name(enum bench_verdict verdict)
{
    static const char *const verdicts[] = {
        [BENCH_UNDECIDED] = "undecided",
        [BENCH_SAME] = "no-difference",
        [BENCH_FASTER] = "faster",
        [BENCH_SLOWER] = "slower",
    };
    return verdicts[verdict];
}

static void write_speed(struct json *j, struct bench_change speed)
{
    if (speed.verdict == BENCH_NO_RATIO)
        json_null(j, "verdict");
    else
        json_string(j, "verdict", bytes_of(bench_verdict_name(speed.verdict)));
    write_change(j, "speed", &speed);
}

void bench_json_circumstances(struct json *j, const struct bench_results *results, size_t command)
{
    json_break(j, 3);
    json_open(j, "parameters", '{');
    for (const struct bench_parameter *p = results->commands[command].parameters; p && p->name;
         p++) {
        json_key(j, bytes_of(p->name));
        json_string(j, NULL, bytes_of(p->value));
    }
    json_close(j, '}');
    json_open(j, "exit_codes", '[');
    for (size_t round = 0; results->runs.count && round < results->rounds; round++)
        json_number(j, NULL, (uint64_t)bench_run_of(results, round, command)->exit_code);
    json_close(j, ']');
}

static void write_command(struct json *j, const struct bench_results *results, size_t command)
{
    json_break(j, 2);
    json_open(j, NULL, '{');
    json_string(j, "name", bytes_of(results->commands[command].name));
    write_speed(j, bench_speed(results, command));
    bench_json_circumstances(j, results, command);
    json_break(j, 3);
    json_open(j, "metrics", '{');
    for (size_t metric = 0; metric < results->metric_count; metric++)
        write_metric(j, results, command, metric);
    json_close(j, '}');
    json_close(j, '}');
}

struct json bench_open_json(const struct bench_results *results, struct output *out)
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
    bench_json_number(&j, "seconds", results->seconds);
    json_string(&j, "metric", bytes_of(results->metrics[results->judged].name));
    json_string(&j, "better", bytes_of(results->higher_is_better ? "higher" : "lower"));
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
    return j;
}

void bench_write_json(const struct bench_results *results, struct output *out)
{
    struct json j = bench_open_json(results, out);
    json_close(&j, '}');
}
