/* SPDX-License-Identifier: MIT
 * Runs the rounds on real processes: their files, their failures, and the signals that stop us. */
#include "bench/bench.h"

#include <fcntl.h>
#include <math.h>
#include <signal.h>

#include "base/clock.h"
#include "base/file.h"
#include "bench/launcher.h"
#include "bench/page_cache.h"
#include "bench/rounds.h"
#include "os/witness.h"

enum {
    TICK_MILLISECONDS = 250,
};

static const int endings[] = {SIGINT, SIGTERM, SIGHUP};
static volatile sig_atomic_t interruption;

struct signal_settings {
    struct sigaction actions[COUNT_OF(endings)];
    sigset_t mask;
};

struct session {
    const struct bench_command *commands;
    const struct bench_options *options;
    struct bench_results *results;
    struct runner runner;
    struct launcher launcher;
    struct counters counters;
    struct page_cache page_cache;
    uint64_t start;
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

static double seconds_passed(void *context)
{
    const struct session *s = context;
    return (double)(clock_now() - s->start) / 1e9;
}

static bool check_status(struct session *s, int status, const char *role, const char *name,
                         whet_error *err)
{
    if (status == 0)
        return true;
    s->results->complaint = launcher_complaint(&s->launcher, &s->results->arena);
    if (WIFSIGNALED(status))
        return error_set(err, WHET_SYSTEM, "%s'%.800s' was killed by signal %d (%s)", role, name,
                         WTERMSIG(status), strsignal(WTERMSIG(status)));
    return error_set(err, WHET_SYSTEM, "%s'%.800s' failed with status %d", role, name,
                     WEXITSTATUS(status));
}

static int open_or_null(const char *path, int flags, whet_error *err)
{
    path = path ? path : "/dev/null";
    int fd = open(path, flags | O_CLOEXEC, 0666);
    if (fd < 0)
        error_system(err, "%s", path);
    return fd;
}

static bool start(struct session *s, struct launcher_job job, const char *input, const char *output,
                  whet_error *err)
{
    AUTO_CLOSE int from = job.input = open_or_null(input, O_RDONLY, err);
    if (from < 0)
        return false;
    AUTO_CLOSE int to = job.output = open_or_null(output, O_WRONLY | O_CREAT | O_TRUNC, err);
    return to >= 0 && launcher_start(&s->launcher, &job, err);
}

/* Waits for the running command. An interruption gives false, without setting `err`. */
static bool finish(struct session *s, struct launcher_reply *reply, whet_error *err)
{
    while (!interruption && !launcher_wait(&s->launcher, TICK_MILLISECONDS))
        rounds_report(&s->runner, s->options);
    return !interruption && launcher_finish(&s->launcher, reply, err);
}

/* Notes the files that a command maps while it warms up. The pauses between looks start at zero,
 * since a command may end within a millisecond. */
static bool watch_mappings(struct session *s, size_t command, whet_error *err)
{
    uint64_t begun = clock_now();
    for (int pause = 0; !interruption && !launcher_wait(&s->launcher, pause);) {
        if (!page_cache_note_mappings(&s->page_cache, command, s->launcher.pid, err))
            return false;
        pause = (int)MIN((clock_now() - begun) / 1000000 / 8, (uint64_t)TICK_MILLISECONDS);
        if (pause == TICK_MILLISECONDS)
            rounds_report(&s->runner, s->options);
    }
    return true;
}

static bool run_command(struct session *s, size_t index, size_t padding,
                        struct launcher_reply *reply, whet_error *err)
{
    const struct bench_command *command = &s->commands[index];
    bool is_counted = !s->runner.progress.warming_up;
    if (command->prepare &&
        !(start(s, (struct launcher_job){.argv = command->prepare}, NULL, NULL, err) &&
          finish(s, reply, err) &&
          check_status(s, reply->status, "the prepare command of ", command->name, err)))
        return false;
    if (is_counted)
        page_cache_level(&s->page_cache, index);
    struct launcher_job job = {.argv = command->argv, .padding = padding, .counters = &s->counters};
    return start(s, job, command->input, command->output, err) &&
           (is_counted || watch_mappings(s, index, err)) && finish(s, reply, err) &&
           check_status(s, reply->status, "", command->name, err);
}

static enum run_outcome run(void *context, size_t command, size_t padding, double *values,
                            whet_error *err)
{
    struct session *s = context;
    struct launcher_reply reply;
    bool ok = !interruption && run_command(s, command, padding, &reply, err);
    /* Ctrl-C reaches the command too, so neither its failure nor its time means anything. */
    if (interruption)
        return RUN_INTERRUPTED;
    if (!ok)
        return RUN_FAILED;
    values[BENCH_WALL] = reply.wall;
    values[BENCH_CPU] = reply.cpu;
    values[BENCH_MEMORY] = reply.memory;
    for (size_t i = BENCH_FIRST_EVENT; i < s->results->metric_count; i++)
        values[i] = NAN;
    for (size_t i = 0; i < s->counters.count; i++) {
        size_t metric = s->counters.metrics[i];
        values[metric] = counter_scale(reply.readings[i]);
        s->results->metrics[metric].scaled |= reply.readings[i].running < reply.readings[i].enabled;
    }
    return RUN_DONE;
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
                          struct bench_results *out, whet_error *err)
{
    *out = (struct bench_results){
        .metrics = {[BENCH_WALL] = {.name = "wall-time", .unit = BENCH_SECONDS},
                    [BENCH_CPU] = {.name = "cpu-time", .unit = BENCH_SECONDS},
                    [BENCH_MEMORY] = {.name = "peak-memory", .unit = BENCH_BYTES}},
        .metric_count = BENCH_FIRST_EVENT,
        .command_count = count,
    };
    if (count == 0 || count > BENCH_MAX_COMMANDS)
        return error_set(err, WHET_OVER_LIMIT, "from 1 to %d commands can be measured, not %zu",
                         BENCH_MAX_COMMANDS, count);
    if (!(out->commands = arena_new(&out->arena, struct bench_result, count, err)))
        return false;
    for (size_t i = 0; i < count; i++) {
        out->commands[i].name = commands[i].name;
        if (!check_input(commands[i].input, commands, count, err))
            return false;
    }
    return true;
}

bool bench_run(const struct bench_command *commands, size_t count,
               const struct bench_options *options, struct bench_results *out, whet_error *err)
{
    struct bench_options settled = *options;
    settled.seed = options->seed ? options->seed : clock_now();
    struct session s = {.commands = commands, .options = &settled, .results = out};
    s.runner = (struct runner){.run = run, .seconds = seconds_passed, .context = &s};
    if (!start_results(commands, count, out, err) ||
        !counters_choose(options->events, &s.counters, out, err))
        return false;
    s.page_cache.command_count = count;
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = page_cache_note_words(&s.page_cache, i, commands[i].argv, err);
    struct signal_settings old;
    catch_endings(&old);
    struct witness witness = witness_start(WITNESS_IN_GROUP);
    s.start = clock_now();
    ok = ok && launcher_open(&s.launcher, err) && rounds_measure(&s.runner, &settled, out, err);
    if (interruption == SIGTERM)
        witness_await(&witness);
    launcher_close(&s.launcher, interruption == SIGTERM && witness_has_seen(&witness, SIGTERM));
    witness_end(&witness);
    page_cache_free(&s.page_cache);
    restore_endings(&old);
    if ((out->signal = interruption))
        out->ending = BENCH_INTERRUPTED;
    return ok;
}

void bench_results_free(struct bench_results *results)
{
    vec_free(&results->values);
    arena_free(&results->arena);
}
