/* SPDX-License-Identifier: MIT
 * The order within a run: setup if it is due, prepare, start the server, the timed command, stop
 * the server, conclude. After an interruption, functions here are false without setting `err`. */
#include "bench/runs.h"

#include <fcntl.h>
#include <math.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "bench/transcript.h"

enum {
    TICK_MILLISECONDS = 250,
    SIGNAL_EXIT_CODE = 128,
};

static double seconds_passed(void *context)
{
    const struct runs *r = context;
    return r->start ? (double)(clock_now() - r->start) / 1e9 : 0;
}

/* Attaches the end of a transcript to the error. Always false. */
static bool complain(struct runs *r, int transcript)
{
    r->results->complaint = transcript_complaint(transcript, &r->results->arena);
    return false;
}

static bool check_status(struct runs *r, int status, const char *role, const char *name,
                         whet_error *err)
{
    if (status == 0)
        return true;
    complain(r, r->output);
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

/* With `is_searched`, both outputs are captured, unless there is a file for one. */
static bool start(struct runs *r, struct launcher *launcher, struct launcher_job job,
                  const char *input, const char *output, bool is_searched, whet_error *err)
{
    AUTO_CLOSE int from = job.input = open_or_null(input, O_RDONLY, err);
    if (from < 0)
        return false;
    AUTO_CLOSE int to = open_or_null(output, O_WRONLY | O_CREAT | O_TRUNC, err);
    if (to < 0)
        return false;
    bool is_shown = r->options->show_output && !is_searched;
    job.output = output ? to : is_shown ? STDOUT_FILENO : is_searched ? r->output : to;
    job.errors = is_shown ? STDERR_FILENO : r->output;
    if (ftruncate(r->output, 0) != 0)
        return error_system(err, "cannot start %s", job.argv[0]);
    return (launcher->pid || launcher_open(launcher, err)) && launcher_start(launcher, &job, err);
}

static void tick(struct runs *r)
{
    transcript_trim(r->output, r->has_pattern ? TRANSCRIPT_SEARCH_SIZE : TRANSCRIPT_COMPLAINT_SIZE);
    transcript_trim(r->server_output, TRANSCRIPT_COMPLAINT_SIZE);
    rounds_report(&r->runner, r->options);
}

static bool run_untimed(struct runs *r, const struct bench_command *command, char *const *argv,
                        const char *role, whet_error *err)
{
    if (!argv)
        return true;
    struct launcher_job job = {.argv = argv, .folder = command->folder};
    if (*r->interruption || !start(r, &r->untimed, job, NULL, NULL, false, err))
        return false;
    while (!*r->interruption && !launcher_wait(&r->untimed, TICK_MILLISECONDS))
        tick(r);
    struct launcher_reply reply;
    return !*r->interruption && launcher_finish(&r->untimed, &reply, err) &&
           check_status(r, reply.status, role, command->name, err);
}

static bool time_out(struct runs *r, const struct bench_command *command, whet_error *err)
{
    complain(r, r->output);
    return error_set(err, WHET_OVER_LIMIT, "'%.800s' did not finish within %g s", command->name,
                     r->options->timeout);
}

/* While a command warms up, this notes the files that it maps. The pauses between looks start at
 * zero, since a command may end within a millisecond. */
static bool await_timed(struct runs *r, size_t index, struct launcher_reply *reply, whet_error *err)
{
    bool is_watched = r->runner.progress.warming_up;
    double limit = r->options->timeout > 0 ? r->options->timeout * 1000 : INFINITY;
    uint64_t begun = clock_now();
    for (double passed = 0; !*r->interruption; passed = (double)(clock_now() - begun) / 1e6) {
        double pause = fmin(is_watched ? floor(passed / 8) : INFINITY, TICK_MILLISECONDS);
        if (launcher_wait(&r->timed, (int)fmax(0, fmin(pause, ceil(limit - passed)))))
            return !*r->interruption && launcher_finish(&r->timed, reply, err);
        if (passed >= limit)
            return time_out(r, &r->commands[index], err);
        if (is_watched && !page_cache_note_mappings(&r->page_cache, index, r->timed.pid, err))
            return false;
        if ((int)pause == TICK_MILLISECONDS)
            tick(r);
    }
    return false;
}

static bool search(struct runs *r, int fd, const char *name, struct printed *out, whet_error *err)
{
    AUTO_FREE byte_buffer text = {0};
    whet_error cause;
    if (!transcript_read(fd, TRANSCRIPT_SEARCH_SIZE, &text, err))
        return false;
    if (metric_find(&r->pattern, (char *)text.data, text.count, out, &cause))
        return true;
    complain(r, fd);
    return error_set(err, cause.status, "'%.500s' %.500s", name, cause.message);
}

/* Tools such as wrk choose a unit for each figure, and 900 us must not lose to 1.1 ms. */
static bool check_scale(struct runs *r, const char *name, struct printed now, whet_error *err)
{
    if (!r->first_printed.scale)
        r->first_printed = now;
    struct printed first = r->first_printed;
    return strcmp(first.scale, now.scale) == 0 ||
           error_set(err, WHET_MALFORMED,
                     "'%.800s' printed %g%s where an earlier run printed %g%s; have it print one "
                     "fixed unit",
                     name, now.value, now.scale, first.value, first.scale);
}

static bool read_printed(struct runs *r, const struct bench_command *command, double *out,
                         whet_error *err)
{
    whet_error ignored; /* The output may be a device. */
    AUTO_CLOSE int file = command->output ? file_open(command->output, &ignored) : -1;
    struct printed found = {.value = NAN, .scale = ""};
    if ((file >= 0 && !search(r, file, command->name, &found, err)) ||
        (isnan(found.value) && !search(r, r->output, command->name, &found, err)))
        return false;
    *out = found.value;
    if (!isnan(*out))
        return check_scale(r, command->name, found, err);
    complain(r, file >= 0 && lseek(file, 0, SEEK_END) > 0 ? file : r->output);
    return error_set(err, WHET_MALFORMED, "'%.500s' printed nothing that matches '%.400s'",
                     command->name, r->options->criterion.pattern);
}

/* Output that is searched can be shown only after the run. */
static bool show_captured(const struct runs *r, whet_error *err)
{
    AUTO_FREE byte_buffer text = {0};
    if (!transcript_read(r->output, TRANSCRIPT_SEARCH_SIZE, &text, err))
        return false;
    struct output out;
    output_attach(&out, STDOUT_FILENO, "standard output");
    output_bytes(&out, (whet_bytes){text.data, text.count});
    return output_finish(&out, err);
}

static void note_counts(struct runs *r, const struct counter_reading *readings, double *values)
{
    for (size_t i = BENCH_FIRST_EVENT; i < r->results->metric_count; i++)
        values[i] = NAN;
    for (size_t i = 0; i < r->counters.count; i++) {
        size_t metric = r->counters.metrics[i];
        values[metric] = counter_scale(readings[i]);
        r->results->metrics[metric].scaled |= readings[i].running < readings[i].enabled;
    }
}

static bool start_server(struct runs *r, size_t index, size_t padding, struct server_usage *usage,
                         whet_error *err)
{
    const struct bench_command *command = &r->commands[index];
    struct padding variable = rounds_padding(padding);
    struct server_options options = {
        .output = r->options->show_output ? STDERR_FILENO : r->server_output,
        .folder = command->folder,
        .variable = variable.variable,
        .counters = &r->counters,
        .interruption = r->interruption,
    };
    if (ftruncate(r->server_output, 0) != 0)
        return error_system(err, "cannot start the server");
    if (!server_start(&r->server, command->server, &options, err))
        return complain(r, r->server_output);
    return (!r->runner.progress.warming_up ||
            page_cache_note_mappings(&r->page_cache, index, r->server.supervisor, err)) &&
           server_usage(&r->server, usage, err);
}

/* Replaces the load's own figures with the server's. */
static bool stop_server(struct runs *r, const struct server_usage *before, double *values,
                        whet_error *err)
{
    struct server_usage after;
    if (!server_usage(&r->server, &after, err))
        return false;
    values[BENCH_CPU] = fmax(0, after.cpu - before->cpu);
    values[BENCH_MEMORY] = after.memory;
    for (size_t i = 0; i < r->counters.count; i++) {
        after.readings[i].count -= before->readings[i].count;
        after.readings[i].enabled -= before->readings[i].enabled;
        after.readings[i].running -= before->readings[i].running;
    }
    note_counts(r, after.readings, values);
    return server_stop(&r->server, err) || complain(r, r->server_output);
}

static bool conclude(struct runs *r, whet_error *err)
{
    const struct bench_command *command = r->prepared;
    if (!command || *r->interruption)
        return !command;
    r->prepared = NULL;
    return run_untimed(r, command, command->conclude, "the conclude command of ", err);
}

/* The server is stopped before the load is judged, since its death would explain a failure. */
static bool run_once(struct runs *r, size_t index, size_t padding, double *values,
                     struct bench_run *run, whet_error *err)
{
    const struct bench_command *c = &r->commands[index];
    struct server_usage before = {0};
    struct launcher_reply reply;
    struct launcher_job job = {.argv = c->argv,
                               .folder = c->folder,
                               .padding = padding,
                               .counters = c->server ? NULL : &r->counters};
    if (!run_untimed(r, c, c->prepare, "the prepare command of ", err))
        return false;
    r->prepared = c;
    if (!r->runner.progress.warming_up)
        page_cache_level(&r->page_cache, index);
    if ((c->server && !start_server(r, index, padding, &before, err)) ||
        !start(r, &r->timed, job, c->input, c->output, r->has_pattern, err) ||
        !await_timed(r, index, &reply, err))
        return false;
    r->results->commands[index].has_left_processes |= reply.has_orphans && !r->has_orphans;
    r->has_orphans = reply.has_orphans;
    values[BENCH_WALL] = reply.wall;
    values[BENCH_CPU] = reply.user + reply.system;
    values[BENCH_MEMORY] = reply.memory;
    note_counts(r, reply.readings, values);
    *run = (struct bench_run){.exit_code = WIFSIGNALED(reply.status)
                                               ? SIGNAL_EXIT_CODE + WTERMSIG(reply.status)
                                               : WEXITSTATUS(reply.status),
                              .user = c->server ? NAN : reply.user,
                              .system = c->server ? NAN : reply.system};
    return (!c->server || stop_server(r, &before, values, err)) &&
           (!r->has_pattern || !r->options->show_output || show_captured(r, err)) &&
           (r->options->ignore_failure || check_status(r, reply.status, "", c->name, err)) &&
           (!r->has_pattern || read_printed(r, c, &values[r->results->judged], err)) &&
           conclude(r, err);
}

static bool is_same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static bool is_same_argv(char *const *a, char *const *b)
{
    for (; a && b && *a && is_same_text(*a, *b); a++)
        b++;
    return a && b ? !*a && !*b : a == b;
}

bool runs_clean_up(struct runs *r, whet_error *err)
{
    bool has_concluded = conclude(r, err);
    const struct bench_command *command = r->set_up;
    if (!command || *r->interruption)
        return !command;
    r->set_up = NULL;
    return run_untimed(r, command, command->cleanup, "the cleanup command of ", err) &&
           has_concluded;
}

/* One command's setup may undo another's, as `make CC=gcc` and `make CC=clang` do. So it is run
 * again whenever a different one has run since, and `*is_fresh` tells that it was. */
static bool set_up(struct runs *r, const struct bench_command *command, bool *is_fresh,
                   whet_error *err)
{
    const struct bench_command *last = r->set_up;
    if (last && is_same_argv(last->setup, command->setup) &&
        is_same_argv(last->cleanup, command->cleanup) &&
        is_same_text(last->folder, command->folder))
        return true;
    if (!runs_clean_up(r, err))
        return false;
    r->set_up = command;
    *is_fresh = command->setup || command->cleanup;
    return run_untimed(r, command, command->setup, "the setup command of ", err);
}

static enum run_outcome run(void *context, size_t index, size_t padding, double *values,
                            whet_error *err)
{
    struct runs *r = context;
    struct bench_results *results = r->results;
    size_t place = results->rounds * results->command_count + index;
    bool is_fresh = false;
    bool ok = !*r->interruption && vec_extend(&results->runs, place + 1, err) &&
              set_up(r, &r->commands[index], &is_fresh, err);
    /* A setup may have undone the warm-up too. */
    bool is_cold = is_fresh && r->options->warmup && !r->runner.progress.warming_up;
    for (int left = is_cold ? 2 : 1; ok && left > 0; left--)
        ok = run_once(r, index, padding, values, &results->runs.data[place], err);
    /* Ctrl-C reaches the command too, so neither its failure nor its time means anything. */
    return *r->interruption ? RUN_INTERRUPTED : ok ? RUN_DONE : RUN_FAILED;
}

static bool build(struct runs *r, const struct bench_command *command, whet_error *err)
{
    for (const struct bench_command *other = r->commands; other < command; other++)
        if (is_same_text(other->folder, command->folder) &&
            is_same_argv(other->build, command->build))
            return true;
    return run_untimed(r, command, command->build, "the build of ", err);
}

static bool note_programs(struct runs *r, size_t index, whet_error *err)
{
    const struct bench_command *c = &r->commands[index];
    char *serving[] = {"/bin/sh", c->server ? (char *)c->server->serve : NULL, NULL};
    return page_cache_note_words(&r->page_cache, index, c->argv, c->folder, err) &&
           (!c->server || page_cache_note_words(&r->page_cache, index, serving, c->folder, err));
}

bool runs_open(struct runs *r, whet_error *err)
{
    const char *pattern = r->options->criterion.pattern;
    size_t count = r->page_cache.command_count = r->results->command_count;
    r->runner = (struct runner){
        .run = run, .seconds = seconds_passed, .context = r, .progress.building = true};
    r->server_output = -1;
    if ((r->output = transcript_open(err)) < 0 || (r->server_output = transcript_open(err)) < 0 ||
        (pattern && !(r->has_pattern = metric_compile(pattern, &r->pattern, err))))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!build(r, &r->commands[i], err) || !note_programs(r, i, err))
            return false;
    r->start = clock_now();
    return launcher_open(&r->timed, err);
}

void runs_halt(struct runs *r, bool was_group_asked)
{
    launcher_close(&r->timed, was_group_asked);
    launcher_close(&r->untimed, was_group_asked);
    server_close(&r->server);
}

void runs_close(struct runs *r)
{
    runs_halt(r, false);
    file_close(&r->output);
    file_close(&r->server_output);
    page_cache_free(&r->page_cache);
    if (r->has_pattern)
        regfree(&r->pattern);
}
