/* SPDX-License-Identifier: MIT
 * Drives a recorder by what happens to the command, the processes and the caller. */
#include "record/job.h"

#include "base/clock.h"
#include "os/resilience.h"
#include "os/watch.h"
#include "record/attach.h"
#include "record/recorder.h"

struct session {
    const struct record_job *job;
    struct record_result *result;
    struct record_options options; /* The job's, with the defaults and the command filled in. */
    struct launch command;         /* Its pid is 0 if there is no command. */
    struct watch watch;
};

static void complete_options(struct session *s)
{
    static char *const no_words[] = {NULL};
    struct record_options *options = &s->options;
    if (!options->command_line)
        options->command_line = no_words;
    if (options->overhead <= 0)
        options->overhead = RECORD_DEFAULT_OVERHEAD;
    if (!options->stack_copy)
        options->stack_copy =
            options->call_graph == RECORD_CALL_GRAPH_DWARF ? RECORD_MAX_COPY : RECORD_FP_COPY;
    if (record_job_samples_command(s->job)) {
        options->pids = &s->command.pid;
        options->pid_count = 1;
        options->from_exec = true;
    }
    options->named_pid_count = options->pid_count;
}

/* A signal that was sent to the caller alone is meant for the command too. A shell starts
 * background jobs with SIGINT ignored, so a command that inherited it ignored gets SIGTERM. */
static struct watch_news read_news(struct session *s, int milliseconds)
{
    struct watch_news news = watch_read(&s->watch, milliseconds);
    if (news.signal && !news.from_terminal && s->command.pid)
        kill(s->command.pid, signal_is_ignored(news.signal) ? SIGTERM : news.signal);
    return news;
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

static bool record_until_end(struct session *s, struct recorder *recorder, whet_error *err)
{
    double seconds = s->job->seconds;
    uint64_t deadline = seconds > 0 ? clock_now() + (uint64_t)(seconds * 1e9) : UINT64_MAX;
    while (clock_now() < deadline) {
        if (!recorder_run(recorder, s->watch.fd, deadline, err))
            return false;
        struct watch_news news = read_news(s, 0);
        /* What Ctrl-C means is for the command to say. */
        if (news.all_exited || (news.signal && !(news.from_terminal && s->command.pid)))
            return true;
    }
    if (s->job->on_deadline)
        s->job->on_deadline(s->job);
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
    bool ok = recorder && start_command(s, err) && recorder_begin(recorder, err) &&
              record_until_end(s, recorder, err) && recorder_finish(recorder, s->result, err);
    recorder_close(recorder);
    source_close(source);
    return ok;
}

static bool start_watch(struct session *s, whet_error *err)
{
    if (s->command.pid)
        return watch_open(&s->watch, &s->command.pid, 1, err);
    return watch_open(&s->watch, s->options.pids, s->options.pid_count, err);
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
    struct launch_options launch = job->launch;
    launch.may_be_traced |= s.options.branches || s.options.ptrace;
    if (job->argv && !launch_prepare(&s.command, job->argv, &launch, err))
        return announce_end(&s, false, err);

    resilience_begin(); /* After the fork, so that the command inherits none of this. */
    bool ok = announce_end(&s, start_watch(&s, err) && record(&s, err), err);
    while (s.command.released && !read_news(&s, -1).all_exited)
        continue;
    if (s.command.pid)
        result->wait_status = launch_wait(&s.command);
    result->signal = watch_close(&s.watch);
    resilience_end();
    return ok;
}
