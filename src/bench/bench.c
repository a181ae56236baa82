/* SPDX-License-Identifier: MIT
 * A whole measurement on real processes: its checks, its results, and the signals that stop it. */
#include "bench/bench.h"

#include <signal.h>

#include "base/clock.h"
#include "bench/runs.h"
#include "os/witness.h"

static const int endings[] = {SIGINT, SIGTERM, SIGHUP};
static volatile sig_atomic_t interruption;

struct signal_settings {
    struct sigaction actions[COUNT_OF(endings)];
    sigset_t mask;
};

static void note_interruption(int number)
{
    interruption = number;
}

static void catch_endings(struct signal_settings *old)
{
    sigset_t caught;
    sigemptyset(&caught);
    interruption = 0;
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        sigaction(endings[i], NULL, &old->actions[i]);
        if (old->actions[i].sa_handler != SIG_IGN)
            sigaction(endings[i], &(struct sigaction){.sa_handler = note_interruption}, NULL);
        sigaddset(&caught, endings[i]);
    }
    pthread_sigmask(SIG_UNBLOCK, &caught, &old->mask);
}

static void restore_endings(const struct signal_settings *old)
{
    pthread_sigmask(SIG_SETMASK, &old->mask, NULL);
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        sigaction(endings[i], &old->actions[i], NULL);
}

/* An input that is not there yet may be one that a prepare command makes. */
static bool check_input(const char *path, const struct bench_command *commands, size_t count,
                        whet_error *err)
{
    struct stat input, output;
    if (!path || stat(path, &input) != 0)
        return true;
    if (S_ISDIR(input.st_mode) || S_ISFIFO(input.st_mode) || S_ISSOCK(input.st_mode))
        return error_set(err, WHET_UNSUPPORTED,
                         "%s: the input must be a file, since every run reads it anew", path);
    for (size_t i = 0; S_ISREG(input.st_mode) && i < count; i++)
        if (commands[i].output && stat(commands[i].output, &output) == 0 &&
            input.st_dev == output.st_dev && input.st_ino == output.st_ino)
            return error_set(err, WHET_UNSUPPORTED, "%s is both an input and an output", path);
    return true;
}

static bool start_results(const struct bench_command *commands, size_t count,
                          const struct bench_criterion *criterion, struct bench_results *out,
                          whet_error *err)
{
    *out = (struct bench_results){
        .metrics = {[BENCH_WALL] = {.name = "wall-time", .unit = BENCH_SECONDS},
                    [BENCH_CPU] = {.name = "cpu-time", .unit = BENCH_SECONDS},
                    [BENCH_MEMORY] = {.name = "peak-memory", .unit = BENCH_BYTES}},
        .metric_count = BENCH_FIRST_EVENT,
        .command_count = count,
        .judged = criterion->pattern ? BENCH_FIRST_EVENT : criterion->metric,
        .higher_is_better = criterion->higher_is_better,
    };
    if (criterion->pattern)
        out->metrics[out->metric_count++] =
            (struct bench_metric){.name = "printed", .unit = BENCH_COUNT};
    if (count == 0 || count > BENCH_MAX_COMMANDS)
        return error_set(err, WHET_OVER_LIMIT, "from 1 to %d commands can be measured, not %zu",
                         BENCH_MAX_COMMANDS, count);
    if (!(out->commands = arena_new(&out->arena, struct bench_result, count, err)))
        return false;
    for (size_t i = 0; i < count; i++) {
        out->commands[i] = (struct bench_result){.name = commands[i].name,
                                                 .parameters = commands[i].parameters,
                                                 .has_server = commands[i].server != NULL};
        if (!check_input(commands[i].input, commands, count, err))
            return false;
    }
    return true;
}

static void count_failures(struct bench_results *results)
{
    for (size_t round = 0; round < results->rounds; round++)
        for (size_t i = 0; i < results->command_count; i++)
            results->commands[i].failures += bench_run_of(results, round, i)->exit_code != 0;
}

bool bench_run(const struct bench_command *commands, size_t count,
               const struct bench_options *options, struct bench_results *out, whet_error *err)
{
    struct bench_options settled = *options;
    settled.seed = options->seed ? options->seed : clock_now();
    struct runs runs = {
        .commands = commands, .options = &settled, .results = out, .interruption = &interruption};
    if (!start_results(commands, count, &options->criterion, out, err) ||
        !counters_choose(options->events, &runs.counters, out, err))
        return false;
    struct signal_settings old;
    catch_endings(&old);
    struct witness witness = witness_start(WITNESS_IN_GROUP);
    bool ok = runs_open(&runs, err) ? rounds_measure(&runs.runner, &settled, out, err)
                                    : interruption != 0;
    out->is_complete = ok;
    if (interruption == SIGTERM)
        witness_await(&witness);
    int first_signal = interruption;
    runs_halt(&runs, first_signal == SIGTERM && witness_has_seen(&witness, SIGTERM));
    interruption = 0; /* Another signal cuts the cleanup short. */
    const char *complaint = out->complaint;
    if (ok && !first_signal) {
        ok = runs_clean_up(&runs, err) || interruption;
    } else {
        whet_error later;
        if (!runs_clean_up(&runs, &later) && !interruption)
            warning(options->warnings, "%s", later.message);
        out->complaint = complaint;
    }
    runs_close(&runs);
    witness_end(&witness);
    count_failures(out);
    restore_endings(&old);
    if ((out->signal = first_signal ? first_signal : interruption))
        out->ending = BENCH_INTERRUPTED;
    return ok;
}

void bench_results_free(struct bench_results *results)
{
    vec_free(&results->values);
    vec_free(&results->runs);
    arena_free(&results->arena);
}
