/* SPDX-License-Identifier: MIT
 * The recorder's side of the tracer. */
#include "record/sources/trace/tracer.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "record/sources/events/attributes.h"
#include "record/sources/trace/capture.h"
#include "record/sources/trace/serve.h"
#include "record/sources/trace/trigger.h"

static void pass_warnings_on(struct channel *channel, const whet_warnings *warnings)
{
    for (size_t i = 0; i < channel->warning_count; i++)
        warning(warnings, "%s", channel->warnings[i]);
}

static bool check_triggers(whet_error *err)
{
    const uint64_t never = (uint64_t)1 << 60;
    CLEANUP(trigger_close) struct trigger trial = {0};
    return trigger_set(&trial, gettid(), never) ||
           record_open_failed("cpu-clock", "any process", RECORD_PARANOIA_FOR_USER, err);
}

bool tracer_open(struct tracer *tracer, const struct record_options *options,
                 const whet_warnings *warnings, whet_error *err)
{
    *tracer = (struct tracer){.ready = -1};
    if (!CPU_IS_SUPPORTED)
        return error_set(err, WHET_UNSUPPORTED, "%s only on x86-64",
                         options->ptrace
                             ? "whet can sample through ptrace"
                             : "this processor records no branches, and whet can run ahead");
    struct perf_event_attr attr = capture_attributes(options);
    if ((!options->ptrace && !check_triggers(err)) ||
        !perf_events_add(&tracer->events, &attr, err) ||
        !(tracer->channel = channel_open(attr.sample_type, err)))
        return false;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_system(err, "cannot start the tracer");
    tracer->ready = ends[0];
    if ((tracer->pid = fork()) == 0) {
        close(ends[0]);
        trace_serve(options, tracer->channel, ends[1]);
    }
    if (tracer->pid < 0)
        error_system(err, "cannot start the tracer");
    close(ends[1]);
    char attached;
    if (tracer->pid < 0 || TEMP_FAILURE_RETRY(read(tracer->ready, &attached, 1)) == 1)
        return tracer->pid > 0;
    if (tracer_stop(tracer, err))
        *err = tracer->channel->error;
    pass_warnings_on(tracer->channel, warnings);
    return false;
}

bool tracer_drain(struct tracer *tracer, byte_buffer *out, whet_error *err)
{
    return channel_drain(tracer->channel, out, err);
}

bool tracer_stop(struct tracer *tracer, whet_error *err)
{
    if (tracer->pid <= 0)
        return true;
    int status = 0;
    shutdown(tracer->ready, SHUT_WR);
    TEMP_FAILURE_RETRY(waitpid(tracer->pid, &status, 0));
    tracer->pid = 0;
    if (status == 0)
        return true;
    /* This also cancels a stop that a thread has yet to act on. */
    for (pid_t pid = 1; pid < SYSTEM_PID_LIMIT; pid++)
        if (tracer->channel->at_risk[pid / 8] >> pid % 8 & 1)
            kill(pid, SIGCONT);
    return error_set(err, WHET_SYSTEM,
                     "the tracer's process ended early (%s), and so did the recording",
                     WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it failed");
}

uint64_t tracer_report(struct tracer *tracer, struct trace_totals *totals,
                       const whet_warnings *warnings)
{
    pass_warnings_on(tracer->channel, warnings);
    *totals = tracer->channel->totals;
    return tracer->channel->lost;
}

void tracer_close(struct tracer *tracer)
{
    whet_error ignored;
    tracer_stop(tracer, &ignored);
    file_close(&tracer->ready);
    channel_close(tracer->channel);
    perf_events_free(&tracer->events);
}
