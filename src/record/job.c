/* SPDX-License-Identifier: MIT
 * Drives a recorder by what happens to the command, the processes and the caller. */
#include "record/job.h"

#include "base/clock.h"
#include "os/inherited.h"
#include "os/relay.h"
#include "os/resilience.h"
#include "record/attach.h"
#include "record/recorder.h"
#include "record/rotation/series.h"
#include "record/runtimes/prepare.h"

struct session {
    const struct record_job *job;
    struct record_result *result;
    struct record_options options; /* The job's, with the defaults and the command filled in. */
    struct launch command;         /* Its pid is 0 if there is no command. */
    struct watch watch;
    struct relay relay;       /* Only with a command. */
    id_list inherited;        /* The descriptors to let go of once the command has them. */
    struct series series;     /* Only with rotation. */
    bool has_earlier_samples; /* In the files before the present one. */
    bool have_all_exited;
};

static void complete_options(struct session *s)
{
    static char *const no_words[] = {NULL};
    struct record_options *options = &s->options;
    if (!options->command_line)
        options->command_line = no_words;
    if (options->overhead <= 0)
        options->overhead = RECORD_DEFAULT_OVERHEAD;
    static const char *const clock[] = {"cpu-clock"};
    if (options->wall) {
        options->events = clock;
        options->event_count = COUNT_OF(clock);
    }
    options->is_copy_default = !options->stack_copy;
    if (options->is_copy_default)
        options->stack_copy =
            options->call_graph == RECORD_CALL_GRAPH_DWARF ? RECORD_MAX_COPY : RECORD_FP_COPY;
    if (record_job_samples_command(s->job)) {
        options->pids = &s->command.pid;
        options->pid_count = 1;
        options->from_exec = true;
    }
    options->named_pid_count = options->pid_count;
}

/* Waits for news of processes and signals, and deals with it. Returns whether it ends the
 * recording. What Ctrl-C means is for the command to say, if there is one. */
static bool take_news(struct session *s, int milliseconds)
{
    struct signalfd_siginfo about;
    s->have_all_exited = watch_wait(&s->watch, milliseconds);
    bool is_asked_to_end =
        s->command.pid ? relay_run(&s->relay) : watch_next_signal(&s->watch, &about);
    return is_asked_to_end || s->have_all_exited;
}

static bool start_command(struct session *s, whet_error *err)
{
    if (!s->command.pid)
        return true;
    s->result->start = RECORD_COMMAND_STARTED;
    if (launch_release(&s->command, err))
        return true;
    s->result->start =
        err->status == WHET_NOT_FOUND ? RECORD_COMMAND_NOT_FOUND : RECORD_COMMAND_NOT_RUNNABLE;
    return false;
}

static bool is_rotating(const struct session *s)
{
    return s->options.rotate_seconds > 0;
}

static bool rotate(struct session *s, struct recorder *recorder, whet_error *err)
{
    CLEANUP(record_file_close) struct record_file finished = {0};
    struct record_totals totals;
    if (!recorder_rotate(recorder, &finished, &totals, err) ||
        !series_add(&s->series, &finished, err))
        return false;
    series_continue(recorder_file(recorder));
    if (!recorder_begin(recorder, err))
        return false;
    s->has_earlier_samples |= totals.samples > 0;
    if (s->job->on_file)
        s->job->on_file(s->job, s->series.last_path, &totals);
    return true;
}

static bool record_until_end(struct session *s, struct recorder *recorder, whet_error *err)
{
    double seconds = s->job->seconds;
    uint64_t start = clock_now(), length = (uint64_t)(s->options.rotate_seconds * 1e9 + 0.5);
    uint64_t deadline = seconds > 0 ? start + (uint64_t)(seconds * 1e9) : UINT64_MAX;
    uint64_t file_end = length ? start + length : UINT64_MAX;
    inherited_release(&s->inherited);
    for (uint64_t now; (now = clock_now()) < deadline;) {
        if (length && now >= file_end) {
            if (!rotate(s, recorder, err))
                return false;
            file_end += ((clock_now() - file_end) / length + 1) * length;
        }
        uint64_t until = MIN(deadline, file_end);
        if (s->command.pid)
            until = MIN(until, now + (uint64_t)relay_timeout(&s->relay) * 1000000);
        if (!recorder_run(recorder, s->watch.fd, until, err))
            return false;
        if (take_news(s, 0))
            return true;
    }
    if (s->job->on_deadline)
        s->job->on_deadline(s->job);
    return true;
}

static bool finish(struct session *s, struct recorder *recorder, whet_error *err)
{
    if (!recorder_finish(recorder, s->result, err) ||
        (is_rotating(s) && !series_add(&s->series, recorder_file(recorder), err)))
        return false;
    memcpy(s->result->rotated_path, s->series.last_path, sizeof s->result->rotated_path);
    s->result->concerns.no_samples &= !s->has_earlier_samples;
    return true;
}

static bool record(struct session *s, whet_error *err)
{
    const whet_warnings *warnings = s->job->warnings;
    CLEANUP(attachment_free) struct attachment attachment = {0};
    struct source *source = s->options.pid_count && !s->options.from_exec
                                ? attachment_open_source(&attachment, &s->options, warnings, err)
                                : source_open(&s->options, warnings, err);
    struct recorder *recorder = source ? recorder_open(&s->options, source, warnings, err) : NULL;
    bool ok = recorder &&
              (!is_rotating(s) || series_begin(&s->series, recorder_file(recorder), err)) &&
              start_command(s, err) && recorder_begin(recorder, err) &&
              record_until_end(s, recorder, err) && finish(s, recorder, err);
    recorder_close(recorder);
    source_close(source);
    return ok;
}

static bool start_watch(struct session *s, whet_error *err)
{
    if (!s->command.pid)
        return watch_open(&s->watch, s->options.pids, s->options.pid_count, WATCH_ENDINGS, err);
    return watch_open(&s->watch, &s->command.pid, 1, WATCH_ALL_SIGNALS, err) &&
           (!s->job->gives_up_descriptors || inherited_list(&s->inherited, err)) &&
           relay_open(&s->relay, &s->watch, s->command.pid, err);
}

static bool announce_end(const struct session *s, bool ok, const whet_error *err)
{
    if (s->job->on_end)
        s->job->on_end(s->job, s->result, ok ? NULL : err);
    return ok;
}

bool record_run(const struct record_job *job, struct record_result *result, whet_error *err)
{
    *result = (struct record_result){0};
    struct session s = {.job = job, .result = result, .options = job->options};
    complete_options(&s);
    CLEANUP(arena_free) struct arena arena = {0};
    struct launch_options launch = job->launch;
    char *const *argv = job->argv;
    s.series = (struct series){.options = &s.options, .warnings = job->warnings};
    if ((is_rotating(&s) && !series_open(&s.series, err)) ||
        !prepare_for_runtimes(&s.options, s.options.from_exec ? &argv : NULL, &launch, &arena,
                              err) ||
        (argv && !launch_prepare(&s.command, argv, &launch, err))) {
        series_close(&s.series);
        return announce_end(&s, false, err);
    }

    resilience_begin(); /* After the fork, so that the command inherits none of this. */
    bool ok = announce_end(&s, start_watch(&s, err) && record(&s, err), err);
    while (s.command.released && (!s.have_all_exited || relay_is_holding(&s.relay)))
        take_news(&s, relay_timeout(&s.relay));
    relay_close(&s.relay);
    vec_free(&s.inherited);
    if (s.command.pid)
        result->wait_status = launch_wait(&s.command);
    result->signal = watch_close(&s.watch);
    resilience_end();
    series_close(&s.series); /* Signals work again, so another Ctrl-C ends this wait. */
    return ok;
}
