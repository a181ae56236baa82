/* SPDX-License-Identifier: MIT
 * JSON and CSV (RFC 4180) that start from hyperfine's fields, so that its users' scripts read them.
 */
#include <math.h>

#include "bench/bench.h"

enum {
    TIME_FIELDS = 7,
};

static const char *const time_names[TIME_FIELDS] = {"mean",   "stddev", "median", "user",
                                                    "system", "min",    "max"};

struct times {
    double values[TIME_FIELDS];
};

static struct times times_of(const struct bench_results *results, size_t command)
{
    const struct bench_summary *s = &results->commands[command].summaries[BENCH_WALL];
    double user = 0, system = 0;
    for (size_t round = 0; round < results->rounds; round++) {
        user += bench_run_of(results, round, command)->user / (double)results->rounds;
        system += bench_run_of(results, round, command)->system / (double)results->rounds;
    }
    return (struct times){
        {s->mean, s->count > 1 ? s->deviation : NAN, s->median, user, system, s->min, s->max}};
}

void bench_export_json(const struct bench_results *results, struct output *out)
{
    struct json j = bench_open_json(results, out);
    json_break(&j, 1);
    json_open(&j, "results", '[');
    for (size_t i = 0; i < results->command_count; i++) {
        struct times times = times_of(results, i);
        json_break(&j, 2);
        json_open(&j, NULL, '{');
        json_string(&j, "command", bytes_of(results->commands[i].name));
        for (size_t field = 0; field < TIME_FIELDS; field++)
            bench_json_number(&j, time_names[field], times.values[field]);
        json_break(&j, 3);
        json_open(&j, "times", '[');
        for (size_t round = 0; round < results->rounds; round++)
            bench_json_number(&j, NULL, bench_value(results, round, i, BENCH_WALL));
        json_close(&j, ']');
        bench_json_circumstances(&j, results, i);
        json_close(&j, '}');
    }
    json_close(&j, ']');
    json_close(&j, '}');
}

/* A spreadsheet would run a cell that starts like a formula, unless an apostrophe comes first. */
static void write_text(struct output *out, const char *prefix, const char *text)
{
    char *end;
    strtod(text, &end);
    bool is_formula = !*prefix && *end && strchr("=+-@\t\r", *text);
    const char *quote = strpbrk(text, ",\"\r\n") ? "\"" : "";
    output_format(out, "%s%s%s", quote, is_formula ? "'" : "", prefix);
    for (; *text; text++)
        output_format(out, "%s%c", *text == '"' ? "\"" : "", *text);
    output_text(out, quote);
}

static void write_number(struct output *out, double value)
{
    output_text(out, ",");
    if (isfinite(value))
        output_format(out, "%.10g", value);
}

static void write_row(const struct bench_results *results, size_t index, struct output *out)
{
    const struct bench_result *command = &results->commands[index];
    struct times times = times_of(results, index);
    write_text(out, "", command->name);
    for (size_t field = 0; field < TIME_FIELDS; field++)
        write_number(out, times.values[field]);
    for (const struct bench_parameter *p = command->parameters; p && p->name; p++) {
        output_text(out, ",");
        write_text(out, "", p->value);
    }
    struct bench_change speed = bench_speed(results, index);
    const char *verdict = bench_verdict_name(speed.verdict);
    output_format(out, ",%s", results->metrics[results->judged].name);
    write_number(out, command->summaries[results->judged].mean);
    write_number(out, speed.ratio);
    write_number(out, speed.verdict >= BENCH_SAME ? speed.low : NAN);
    write_number(out, speed.high);
    output_format(out, ",%s,%zu\n", verdict ? verdict : "", command->failures);
}

void bench_export_csv(const struct bench_results *results, struct output *out)
{
    output_text(out, "command");
    for (size_t field = 0; field < TIME_FIELDS; field++)
        output_format(out, ",%s", time_names[field]);
    for (const struct bench_parameter *p = results->commands[0].parameters; p && p->name; p++) {
        output_text(out, ",");
        write_text(out, "parameter_", p->name);
    }
    output_text(out, ",metric,metric_mean,speed,speed_low,speed_high,verdict,failures\n");
    for (size_t i = 0; i < results->command_count; i++)
        write_row(results, i, out);
}
