/* SPDX-License-Identifier: MIT
 * The recorder's side of tracing: starts the tracer's process, reads its channel, and ends it. */
#include "record/sources/trace/tracer.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/setting.h"
#include "os/launch.h"
#include "record/sources/events/attributes.h"
#include "record/sources/trace/capture.h"
#include "record/sources/trace/trigger.h"

struct tracer {
    struct source source; /* Its `ready` is a socket, which is readable if the process has ended. */
    struct perf_events events;
    struct channel *channel;
    pid_t pid; /* Not positive if the process is not running. */
};

bool tracer_has_event(const char *name)
{
    return strcmp(name, "cpu-clock") == 0 || strcmp(name, "cpu-clock:u") == 0;
}

bool tracer_accepts(const struct record_options *options, whet_error *err)
{
    const char *method = options->ptrace ? setting("ptrace sampling") : "running ahead";
    if (options->pid_count == 0)
        return error_set(err, WHET_UNSUPPORTED, "%s needs a command or %s, not %s or %s", method,
                         setting("process ids"), setting("the whole system"), setting("a cgroup"));
    if (options->event_count > 1 || (options->event_count && !tracer_has_event(options->events[0])))
        return error_set(err, WHET_UNSUPPORTED, "%s samples only cpu-clock; leave out %s", method,
                         setting("the list of events"));
    return true;
}

static void pass_warnings_on(const struct channel *channel, const whet_warnings *warnings)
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

/* Waits until the tracer has let every thread go. False if the tracer was killed instead. */
static bool tracer_stop(struct source *source, whet_error *err)
{
    struct tracer *tracer = (struct tracer *)source;
    if (tracer->pid <= 0)
        return true;
    int status = 0;
    shutdown(source->ready, SHUT_WR);
    TEMP_FAILURE_RETRY(waitpid(tracer->pid, &status, 0));
    tracer->pid = 0;
    if (status == 0)
        return true;
    /* SIGCONT also cancels a SIGSTOP that a thread has yet to act on. */
    for (pid_t pid = 1; pid < SYSTEM_PID_LIMIT; pid++)
        if (tracer->channel->at_risk[pid / 8] >> pid % 8 & 1)
            kill(pid, SIGCONT);
    return error_set(err, WHET_SYSTEM,
                     "the tracer's process ended early (%s), and so did the recording",
                     WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it failed");
}

static bool tracer_open(struct source *source, const struct record_options *options,
                        const whet_warnings *warnings, whet_error *err)
{
    struct tracer *tracer = (struct tracer *)source;
    source->events = &tracer->events;
    if (!tracer_accepts(options, err))
        return false;
    if (!cpu_is_supported())
        return error_set(err, WHET_UNSUPPORTED, "%s only on x86-64",
                         options->ptrace
                             ? "whet can sample through ptrace"
                             : "this processor records no branches, and whet can run ahead");
    struct perf_event_attr attr = capture_attributes(options);
    if ((!options->ptrace && !check_triggers(err)) || !perf_events_add(&tracer->events, &attr, err))
        return false;
    void *shared = mmap(NULL, sizeof(struct channel), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return error_system(err, "cannot map memory for the tracer");
    tracer->channel = shared;
    tracer->channel->sample_type = attr.sample_type;
    if ((tracer->pid = launch_fork(&source->ready)) < 0)
        return error_system(err, "cannot start the tracer");
    if (tracer->pid == 0)
        trace_serve(options, tracer->channel, source->ready);
    char attached;
    if (TEMP_FAILURE_RETRY(read(source->ready, &attached, 1)) == 1)
        return true;
    if (tracer_stop(source, err))
        *err = tracer->channel->error;
    pass_warnings_on(tracer->channel, warnings);
    return false;
}

static bool tracer_drain(struct source *source, byte_buffer *out, whet_error *err)
{
    struct channel *channel = ((struct tracer *)source)->channel;
    struct ring ring = {
        .control = &channel->control, .data = channel->ring, .size = CHANNEL_RING_SIZE};
    return ring_drain(&ring, out, err);
}

static uint64_t tracer_lost(const struct source *source, uint32_t event)
{
    (void)event;
    return __atomic_load_n(&((const struct tracer *)source)->channel->lost, __ATOMIC_RELAXED);
}

static void tracer_report(const struct source *source, struct source_totals *totals,
                          const whet_warnings *warnings)
{
    const struct channel *channel = ((const struct tracer *)source)->channel;
    pass_warnings_on(channel, warnings);
    totals->pauses_threads = true;
    totals->trace = channel->totals;
}

static void tracer_close(struct source *source)
{
    struct tracer *tracer = (struct tracer *)source;
    whet_error ignored;
    tracer_stop(source, &ignored);
    file_close(&source->ready);
    if (tracer->channel)
        munmap(tracer->channel, sizeof *tracer->channel);
    perf_events_free(&tracer->events);
}

const struct source_type tracer_source = {
    .size = sizeof(struct tracer),
    .open = tracer_open,
    .wake = tracer_stop,
    .drain = tracer_drain,
    .stop = tracer_stop,
    .lost = tracer_lost,
    .report = tracer_report,
    .close = tracer_close,
};
