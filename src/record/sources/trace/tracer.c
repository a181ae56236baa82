/* SPDX-License-Identifier: MIT
 * The recorder's side of tracing: starts the tracer, reads its channel, and ends it. */
#include "record/sources/trace/tracer.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/setting.h"
#include "os/launch.h"
#include "os/orphans.h"
#include "record/sources/trace/stops.h"

enum {
    YAMA_ONLY_DESCENDANTS = 1,
    PROCESS_SOCKET = STDERR_FILENO + 1,
};

struct tracer {
    struct source source; /* Its `ready` is a socket, which is readable if the tracer has ended. */
    struct perf_events events;
    struct channel *channel;
    struct trace_plan plan;
    struct orphans orphans;
    byte_buffer last_records; /* Drained while the tracer was ending. */
    bool is_running;
    pid_t pid; /* If the tracer is a process. */

    /* If the tracer is a thread. */
    pthread_t thread;
    sigset_t earlier_mask;
    struct sigaction earlier_on_child;
};

static bool has_event(const char *name)
{
    return strcmp(name, "cpu-clock") == 0 || strcmp(name, "cpu-clock:u") == 0;
}

bool tracer_accepts(const struct record_options *options, whet_error *err)
{
    const char *method = options->ptrace ? setting("ptrace sampling") : "running ahead";
    if (options->pid_count == 0)
        return error_set(err, WHET_UNSUPPORTED, "%s needs a command or %s, not %s or %s", method,
                         setting("process ids"), setting("the whole system"), setting("a cgroup"));
    if (options->event_count > 1 || (options->event_count && !has_event(options->events[0])))
        return error_set(err, WHET_UNSUPPORTED, "%s samples only cpu-clock; leave out %s", method,
                         setting("the list of events"));
    return true;
}

static void pass_warnings_on(const struct channel *channel, const whet_warnings *warnings)
{
    for (size_t i = 0; i < channel->warning_count; i++)
        warning(warnings, "%s", channel->warnings[i]);
}

static void handle_child_signal(struct sigaction *earlier)
{
    sigaction(SIGCHLD,
              &(struct sigaction){.sa_handler = stops_on_child_signal, .sa_flags = SA_RESTART},
              earlier);
}

static void block_all_signals(void)
{
    sigset_t all;
    sigfillset(&all);
    sigdelset(&all, SIGBUS); /* It is handled, for an executable that shrinks as it is read. */
    pthread_sigmask(SIG_BLOCK, &all, NULL);
}

static bool start_process(struct tracer *tracer, whet_error *err)
{
    if ((tracer->pid = launch_fork(&tracer->source.ready)) < 0)
        return error_system(err, "cannot start the tracer");
    if (tracer->pid > 0)
        return true;
    /* What stops or kills the recorder, by its job or by its name, must not reach the tracer. */
    setsid();
    /* The scheduler may treat a session as a group, whose priority only root can raise. */
    int group = open("/proc/self/autogroup", O_WRONLY | O_CLOEXEC);
    if (group >= 0)
        dprintf(group, "%d", PRIO_MIN);
    block_all_signals();
    handle_child_signal(NULL);
    tracer->plan.socket = dup2(tracer->source.ready, PROCESS_SOCKET);
    closefrom(PROCESS_SOCKET + 1);
    close(STDIN_FILENO);
    close(STDOUT_FILENO);
    trace_serve(&tracer->plan);
    _exit(EXIT_SUCCESS);
}

static void *run_thread(void *plan)
{
    block_all_signals();
    trace_serve(plan);
    return NULL;
}

static void undo_thread_setup(struct tracer *tracer)
{
    file_close(&tracer->plan.socket);
    sigaction(SIGCHLD, &tracer->earlier_on_child, NULL);
    pthread_sigmask(SIG_SETMASK, &tracer->earlier_mask, NULL);
}

/* SIGCHLD tells of stops, so the recorder's other threads must leave it to the tracer. */
static bool start_thread(struct tracer *tracer, whet_error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_system(err, "cannot start the tracer");
    tracer->source.ready = ends[0];
    tracer->plan.socket = ends[1];
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    pthread_sigmask(SIG_BLOCK, &child, &tracer->earlier_mask);
    handle_child_signal(&tracer->earlier_on_child);
    int cause = pthread_create(&tracer->thread, NULL, run_thread, &tracer->plan);
    if (cause == 0)
        return true;
    undo_thread_setup(tracer);
    errno = cause;
    return error_system(err, "cannot start the tracer");
}

static char read_word(const struct tracer *tracer)
{
    char word = 0;
    return TEMP_FAILURE_RETRY(read(tracer->source.ready, &word, 1)) == 1 ? word : 0;
}

/* `word` is the tracer's last, or 0 if it ended without one. */
static bool wait_for_end(struct tracer *tracer, char word, whet_error *err)
{
    int status = 0;
    tracer->is_running = false;
    if (tracer->plan.is_thread) {
        pthread_join(tracer->thread, NULL);
        undo_thread_setup(tracer);
    } else if (word != TRACER_STAYS) {
        TEMP_FAILURE_RETRY(waitpid(tracer->pid, &status, 0));
    }
    return word || error_set(err, WHET_SYSTEM,
                             "the tracer's process ended early (%s), and so did the recording",
                             WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it failed");
}

static bool drain_channel(struct channel *channel, byte_buffer *out, whet_error *err)
{
    struct ring ring = {
        .control = &channel->control, .data = channel->ring, .size = CHANNEL_RING_SIZE};
    return ring_drain(&ring, out, err);
}

/* Waits until the tracer has sent its last records. False if the tracer was killed instead. */
static bool tracer_stop(struct source *source, whet_error *err)
{
    struct tracer *tracer = (struct tracer *)source;
    if (!tracer->is_running)
        return true;
    shutdown(source->ready, SHUT_WR);
    bool ok = true;
    while (ok && poll(&(struct pollfd){.fd = source->ready, .events = POLLIN}, 1, 1) <= 0)
        ok = drain_channel(tracer->channel, &tracer->last_records, err);
    if (ok)
        return wait_for_end(tracer, read_word(tracer), err);
    shutdown(source->ready, SHUT_RD);
    return !wait_for_end(tracer, TRACER_STAYS, err);
}

static bool open_channel(struct tracer *tracer, const struct record_options *options,
                         whet_error *err)
{
    struct perf_event_attr attr = capture_attributes(options);
    if (!perf_events_add(&tracer->events, &attr, err))
        return false;
    tracer->events.charges_kernel = true;
    void *shared = mmap(NULL, sizeof(struct channel), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return error_system(err, "cannot map memory for the tracer");
    tracer->channel = shared;
    tracer->channel->sample_type = attr.sample_type;
    return true;
}

static bool tracer_open(struct source *source, const struct record_options *options,
                        const whet_warnings *warnings, whet_error *err)
{
    struct tracer *tracer = (struct tracer *)source;
    source->events = &tracer->events;
    source->captures = true;
    if (tracer_stops_threads(options) && !tracer_accepts(options, err))
        return false;
    if (tracer_stops_threads(options) && !cpu_is_supported())
        return error_set(err, WHET_UNSUPPORTED, "%s only on x86-64 and AArch64",
                         options->ptrace
                             ? "whet can sample through ptrace"
                             : "this processor records no branches, and whet can run ahead");
    if (!open_channel(tracer, options, err))
        return false;
    /* An orphan of the command could otherwise be neither recognized nor, under Yama, traced. */
    tracer->plan = (struct trace_plan){.options = options,
                                       .channel = tracer->channel,
                                       .recorder = getpid(),
                                       .is_thread = options->from_exec &&
                                                    system_setting("yama/ptrace_scope", 0) ==
                                                        YAMA_ONLY_DESCENDANTS,
                                       .adopts_orphans = options->from_exec};
    if (!(tracer->plan.is_thread ? start_thread(tracer, err) : start_process(tracer, err)))
        return false;
    tracer->is_running = true;
    char word = read_word(tracer);
    if (word == TRACER_RUNS)
        return !tracer->plan.adopts_orphans || orphans_adopt(&tracer->orphans, err);
    if (wait_for_end(tracer, word, err))
        *err = tracer->channel->error;
    pass_warnings_on(tracer->channel, warnings);
    return false;
}

static bool tracer_drain(struct source *source, byte_buffer *out, whet_error *err)
{
    struct tracer *tracer = (struct tracer *)source;
    orphans_reap(&tracer->orphans);
    byte_buffer *last = &tracer->last_records;
    if (last->count && !buffer_append(out, last->data, last->count, err))
        return false;
    last->count = 0;
    return drain_channel(tracer->channel, out, err);
}

static void tracer_follow(struct source *source, uint32_t pid, const struct python_plan *plan)
{
    channel_set_plan(((struct tracer *)source)->channel, pid, plan);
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
    totals->cpu_time = channel->cpu_time;
    totals->pauses_threads = true;
    totals->trace = channel->totals;
}

static void tracer_close(struct source *source)
{
    struct tracer *tracer = (struct tracer *)source;
    whet_error ignored;
    tracer_stop(source, &ignored);
    file_close(&source->ready);
    orphans_release(&tracer->orphans);
    vec_free(&tracer->last_records);
    if (tracer->channel)
        munmap(tracer->channel, sizeof *tracer->channel);
    perf_events_free(&tracer->events);
}

const struct source_type tracer_source = {
    .size = sizeof(struct tracer),
    .open = tracer_open,
    .wake = tracer_stop,
    .drain = tracer_drain,
    .follow = tracer_follow,
    .stop = tracer_stop,
    .lost = tracer_lost,
    .report = tracer_report,
    .close = tracer_close,
};
