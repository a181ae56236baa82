/* SPDX-License-Identifier: MIT
 * Results as JSON, with every run. */
#include <math.h>

#include "base/escape.h"
#include "bench/bench.h"

static void write_number(struct output *out, const char *before, double value)
{
    output_text(out, before);
    if (isfinite(value))
        output_format(out, "%.*g", value == floor(value) ? 17 : 10, value);
    else
        output_text(out, "null");
}

static void write_change(const struct bench_change *change, struct output *out)
{
    if (change->verdict == BENCH_NO_RATIO) {
        output_text(out, "null");
        return;
    }
    bool bounded = change->verdict != BENCH_UNDECIDED;
    write_number(out, "{\"ratio\": ", change->ratio);
    write_number(out, ", \"low\": ", bounded ? change->low : NAN);
    write_number(out, ", \"high\": ", bounded ? change->high : NAN);
    output_text(out, "}");
}

static void write_metric(const struct bench_results *results, size_t command, size_t metric,
                         struct output *out)
{
    const struct bench_summary *summary = &results->commands[command].summaries[metric];
    if (!summary->count) {
        output_text(out, "null");
        return;
    }
    write_number(out, "{\"mean\": ", summary->mean);
    write_number(out, ", \"deviation\": ", summary->count > 1 ? summary->deviation : NAN);
    write_number(out, ", \"median\": ", summary->median);
    write_number(out, ", \"min\": ", summary->min);
    write_number(out, ", \"max\": ", summary->max);
    output_format(out, ", \"outliers\": %zu, \"scaled\": %s,\n     \"change\": ", summary->outliers,
                  results->metrics[metric].scaled ? "true" : "false");
    write_change(&results->commands[command].changes[metric], out);
    output_text(out, ",\n     \"runs\": [");
    for (size_t round = 0; round < results->rounds; round++)
        write_number(out, round ? ", " : "", bench_value(results, round, command, metric));
    output_text(out, "]}");
}

static void write_command(const struct bench_results *results, size_t command, struct output *out)
{
    static const char *const verdicts[] = {
        [BENCH_NO_RATIO] = "null",          [BENCH_UNDECIDED] = "\"undecided\"",
        [BENCH_SAME] = "\"no-difference\"", [BENCH_FASTER] = "\"faster\"",
        [BENCH_SLOWER] = "\"slower\"",
    };
    output_text(out, "\n  {\"name\": ");
    escape_json(out, bytes_of(results->commands[command].name));
    output_format(out, ", \"verdict\": %s, \"metrics\": {",
                  verdicts[results->commands[command].changes[BENCH_WALL].verdict]);
    for (size_t metric = 0; metric < results->metric_count; metric++) {
        output_text(out, metric ? ",\n    " : "\n    ");
        escape_json(out, bytes_of(results->metrics[metric].name));
        output_text(out, ": ");
        write_metric(results, command, metric, out);
    }
    output_text(out, "}}");
}

void bench_write_json(const struct bench_results *results, struct output *out)
{
    static const char *const endings[] = {
        [BENCH_PRECISE] = "precision",
        [BENCH_OUT_OF_TIME] = "time",
        [BENCH_OUT_OF_ROUNDS] = "rounds",
        [BENCH_INTERRUPTED] = "signal",
    };
    output_format(out, "{\"rounds\": %zu, \"ended_by\": \"%s\"", results->rounds,
                  endings[results->ending]);
    write_number(out, ", \"seconds\": ", results->seconds);
    output_text(out, ",\n \"unavailable\": {");
    for (size_t i = 0, written = 0; i < results->metric_count; i++) {
        if (!results->metrics[i].unavailable)
            continue;
        output_text(out, written++ ? ",\n  " : "\n  ");
        escape_json(out, bytes_of(results->metrics[i].name));
        output_text(out, ": ");
        escape_json(out, bytes_of(results->metrics[i].unavailable));
    }
    output_text(out, "},\n \"commands\": [");
    for (size_t i = 0; i < results->command_count; i++) {
        output_text(out, i ? "," : "");
        write_command(results, i, out);
    }
    output_text(out, "]}\n");
}
