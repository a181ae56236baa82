/* SPDX-License-Identifier: MIT
 * Measures commands in interleaved rounds, and compares each with the first. */
#pragma once

#include "base/arena.h"
#include "base/json.h"

enum {
    BENCH_MAX_COMMANDS = 4096,
    BENCH_MAX_EVENTS = 16,
    BENCH_MAX_ROUNDS = 1000000,
};

/* The metrics of a run. A printed number, if there is one, and the counted events follow these. */
enum {
    BENCH_WALL,   /* Seconds. */
    BENCH_CPU,    /* Seconds, of the command and the children that it waited for. */
    BENCH_MEMORY, /* Bytes: the peak of the largest of those processes. */
    BENCH_FIRST_EVENT,
    BENCH_MAX_METRICS = BENCH_FIRST_EVENT + 1 + BENCH_MAX_EVENTS,
};

struct bench_parameter {
    const char *name, *value;
};

/* Only `name` and `argv` are needed. */
struct bench_command {
    const char *name;
    char *const *argv;
    char *const *prepare, *const *conclude; /* Run untimed before and after each run. */
    /* Run untimed around a stretch of runs. A stretch ends when the next command differs in either
     * of these, or in its folder. */
    char *const *setup, *const *cleanup;
    char *const *build;         /* Runs before the clock starts, once for each folder. */
    const char *input, *output; /* Files, opened anew for each run; NULL for /dev/null. */
    const char *folder;         /* Where everything runs. It does not apply to those two files. */
    /* See bench/server.h. Each run starts the server, times `argv` as its load, and stops it. CPU
     * time and events are then the server's during the load, and peak memory is the server's. */
    const struct server_commands *server;
    const struct bench_parameter *parameters; /* For the results. Ends with a NULL name. */
};

/* What commands are judged by. Zeroed, it is wall time. */
struct bench_criterion {
    size_t metric;       /* BENCH_WALL, BENCH_CPU or BENCH_MEMORY, unless there is a pattern. */
    const char *pattern; /* A POSIX extended expression that finds a number in the output. */
    bool higher_is_better;
};

/* Reads "wall-time", "cpu-time", "peak-memory", "higher:REGEX" or "lower:REGEX", and borrows the
 * text. Anything else is WHET_MALFORMED. */
bool bench_parse_criterion(const char *text, struct bench_criterion *out, whet_error *err);

/* Splits a command with a shell's quoting (POSIX, Shell Command Language, 2.2). A NULL follows the
 * last word. If the command is at fault, the result is NULL and `refusal` is set instead of `err`;
 * its status is WHET_UNSUPPORTED for a command that needs a shell. */
char **words_split(const char *command, struct arena *arena, whet_error *refusal, whet_error *err);

/* Progress so far. It has no estimates, since stopping at a good one would void the intervals. */
struct bench_progress {
    bool building, warming_up;
    size_t rounds;
    double seconds, fraction; /* The fraction is of the longest that measuring may take. */
};

struct bench_options {
    double seconds;                  /* The time budget. `min_rounds` are run even past it. */
    uint64_t min_rounds, max_rounds; /* A round runs each command once. The maximum prevails. */
    uint64_t warmup;                 /* Rounds that are not counted. */
    double precision;                /* Stop once every interval is within this: 0.01 for ±1%. */
    const char *const *events; /* Names, then NULL. NULL for the five usual hardware events. */
    uint64_t seed;             /* Of the order of runs; 0 takes one from the clock. */
    struct bench_criterion criterion;
    double timeout;      /* Seconds after which a run is ended, which is an error; 0 for none. */
    bool ignore_failure; /* A timed command's status is only noted. */
    bool show_output;    /* What would be discarded goes to our standard output and error. */
    const whet_warnings *warnings; /* May be NULL. */
    /* Called before each round, and a few times a second during a run. May be NULL. */
    void (*progress)(void *context, const struct bench_progress *progress);
    void *context;
};

#define BENCH_OPTIONS_INIT                                                                         \
    {.seconds = 20,                                                                                \
     .min_rounds = 10,                                                                             \
     .max_rounds = BENCH_MAX_ROUNDS,                                                               \
     .warmup = 1,                                                                                  \
     .precision = 0.01}

/* The fewest rounds that can give a verdict on so many commands. */
uint64_t bench_rounds_for_verdict(size_t command_count);

struct bench_summary {
    size_t count; /* Runs that have a value. If there are none, the other members are 0. */
    double mean, deviation, median, min, max;
    size_t outliers;
};

enum bench_verdict {
    BENCH_NO_RATIO,  /* The first command, or a metric that is missing or was zero. */
    BENCH_UNDECIDED, /* There is a ratio, but too few rounds for an interval. */
    BENCH_SAME,      /* The interval includes 1. */
    BENCH_FASTER,    /* For a metric other than time: lower. */
    BENCH_SLOWER,
};

/* A command's value over the first command's: 0.9 is 10% less. With 95% confidence, the intervals
 * of all commands for one metric include their true ratios. */
struct bench_change {
    enum bench_verdict verdict;
    double ratio, low, high;
};

struct bench_result {
    const char *name;
    struct bench_summary summaries[BENCH_MAX_METRICS];
    struct bench_change changes[BENCH_MAX_METRICS]; /* For the verdict, see bench_speed(). */
    const struct bench_parameter *parameters;
    size_t failures; /* Counted runs whose failure was ignored. */
    bool has_server;
    bool has_left_processes; /* A run left one running. Noticed only while no other is left. */
};

enum bench_unit {
    BENCH_SECONDS,
    BENCH_BYTES,
    BENCH_COUNT
};

struct bench_metric {
    const char *name;
    enum bench_unit unit;
    const char *unavailable; /* Why the metric cannot be measured, or NULL. */
    bool scaled;             /* Some run had the counter for only part of its time. */
};

enum bench_ending {
    BENCH_PRECISE,
    BENCH_OUT_OF_TIME,
    BENCH_OUT_OF_ROUNDS,
    BENCH_INTERRUPTED
};

struct bench_run {
    int exit_code;       /* 128 more than the signal, if one killed the command. */
    double user, system; /* The parts of the CPU time; NAN with a server. */
};

struct bench_results {
    struct bench_result *commands;
    struct bench_metric metrics[BENCH_MAX_METRICS];
    size_t command_count, metric_count, rounds;
    size_t judged; /* The metric that stopping and verdicts go by. */
    bool higher_is_better;
    double seconds;
    enum bench_ending ending;
    bool is_complete;      /* The rounds are over and summed up, even if the last cleanup failed. */
    int signal;            /* The signal that interrupted the measuring, or 0. */
    const char *complaint; /* The end of a failed command's standard error, or NULL. */
    VEC(struct bench_run) runs; /* By round, then by command. */

    /* Private. */
    VEC(double) values;
    struct arena arena;
};

/* A command that fails is an error. SIGINT, SIGTERM or SIGHUP ends the running command, and the
 * call then succeeds with the complete rounds, which may be none. Since it catches signals, only
 * one thread may call it at a time. `out` borrows the names; free it after a failure too. */
bool bench_run(const struct bench_command *commands, size_t count,
               const struct bench_options *options, struct bench_results *out, whet_error *err);

void bench_results_free(struct bench_results *results);

/* What one run measured, or NAN. */
static inline double bench_value(const struct bench_results *results, size_t round, size_t command,
                                 size_t metric)
{
    size_t run = round * results->command_count + command;
    return results->values.data[run * results->metric_count + metric];
}

static inline const struct bench_run *bench_run_of(const struct bench_results *results,
                                                   size_t round, size_t command)
{
    return &results->runs.data[round * results->command_count + command];
}

/* How a command compares with the first by the judged metric. Above 1 and BENCH_FASTER are always
 * better. Without an interval, `low` is 0 and `high` is infinite. The first command's ratio is 1.
 */
struct bench_change bench_speed(const struct bench_results *results, size_t command);

/* The results must have at least one round. */
void bench_write_table(const struct bench_results *results, bool color, struct output *out);
void bench_write_markdown(const struct bench_results *results, struct output *out);
void bench_write_json(const struct bench_results *results, struct output *out);

/* bench_write_json() with hyperfine's member "results"; a row for each command; and a short table.
 */
void bench_export_json(const struct bench_results *results, struct output *out);
void bench_export_csv(const struct bench_results *results, struct output *out);
void bench_export_markdown(const struct bench_results *results, struct output *out);

/* As bench_write_json(), but leaves the object open. Add members, and json_close() it. */
struct json bench_open_json(const struct bench_results *results, struct output *out);

/* A number as the results have them. NAN and infinities become null. */
void bench_json_number(struct json *j, const char *key, double value);

/* A command's members "parameters" and "exit_codes". */
void bench_json_circumstances(struct json *j, const struct bench_results *results, size_t command);

/* "faster", "slower", "no-difference" or "undecided". NULL for BENCH_NO_RATIO. */
const char *bench_verdict_name(enum bench_verdict verdict);
