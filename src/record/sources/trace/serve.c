/* SPDX-License-Identifier: MIT
 * The tracer's main loop: one thread waits for stops, the next survey, the watcher's next look and
 * the recorder's end. */
#include "record/sources/trace/tracer.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/setting.h"
#include "os/priority.h"
#include "os/thread_status.h"
#include "record/sources/trace/survey.h"
#include "record/sources/waits/watcher.h"

enum {
    /* Guesses, until pauses have been measured. All times here are in nanoseconds. */
    WORK_OF_A_BURST = 220000,
    WORK_OF_A_CYCLE = 16, /* Of a burst. */
    WORK_OF_A_STACK = 20000,
    TIME_BETWEEN_TRIES = 2000000,
    TRIES_FOR_A_TRACER = 10,
    WAIT_FOR_LAST_SAMPLES = 20000000,
    WAIT_FOR_LAST_CALLS = 1000000000,
};

static void sleep_until_child_signal(int socket, uint64_t deadline, bool *is_readable)
{
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    sigdelset(&mask, SIGCHLD);
    uint64_t now = clock_now(), left = deadline - MIN(deadline, now);
    struct timespec wait = {.tv_sec = (time_t)(left / 1000000000),
                            .tv_nsec = (long)(left % 1000000000)};
    *is_readable = ppoll(&(struct pollfd){.fd = socket, .events = POLLIN}, 1, &wait, &mask) > 0;
}

static void sleep_briefly(void)
{
    bool ignored;
    sleep_until_child_signal(-1, clock_now() + TIME_BETWEEN_TRIES, &ignored);
}

/* Opening a thread's memory takes the same right as attaching to it, and does not disturb it. A
 * request for a thread that is not attached fails with ESRCH, unless a seccomp filter comes first.
 */
static bool check_right_to_trace(pid_t pid, pid_t tid, whet_error *err)
{
    struct thread_status status = status_of(tid);
    for (int tries = 1; status.tracer && tries < TRIES_FOR_A_TRACER; tries++) {
        sleep_briefly(); /* Another recording is attached only for moments. */
        status = status_of(tid);
    }
    if (status.tracer)
        return error_set(err, WHET_SYSTEM,
                         "cannot trace process %d: process %d, perhaps a debugger, does already",
                         pid, status.tracer);
    AUTO_CLOSE int memory = status_open_file(tid, "mem");
    if (status_has_ended(&status) || (memory < 0 && (errno == ENOENT || errno == ESRCH)) ||
        (memory >= 0 && ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) != 0 && errno == ESRCH))
        return true;
    error_system(err, "cannot trace process %d", pid);
    return error_set(err, WHET_SYSTEM,
                     "%s; it is not this user's, or kernel.yama.ptrace_scope, a seccomp filter or "
                     "a security module forbids ptrace",
                     err->message);
}

/* A descendant that may not be traced is still watched, for the sake of its children. */
static bool add_process(struct tracing *tracing, const struct record_options *options, size_t index,
                        whet_error *err)
{
    pid_t pid = options->pids[index];
    AUTO_FREE id_list threads = {0};
    if (!system_threads_if_present(pid, &threads, err))
        return false;
    if (tracing->capture && threads.count &&
        !check_right_to_trace(pid, threads.data[threads.count - 1], err)) {
        if (index < options->named_pid_count)
            return false;
        warning(&tracing->warnings, "process %d (%s) is left out: %s", pid, status_of(pid).name,
                err->message);
    }
    uint64_t earlier_time = activity_of_process(pid);
    for (size_t i = 0; i < threads.count; i++) {
        if (tracing->tracees->threads[threads.data[i]])
            continue;
        struct tracee *t = tracees_add(tracing->tracees, pid, threads.data[i], err);
        if (!t)
            return false;
        activity_read_counts(&t->activity, &t->counts);
        t->process->awaits_exec = options->from_exec;
        t->process->earlier_time = earlier_time;
    }
    return true;
}

static bool start(struct tracing *tracing, struct survey *survey, const struct trace_plan *plan,
                  whet_error *err)
{
    const struct record_options *options = plan->options;
    survey->has_equal_chances = options->branches;
    if (!(tracing->tracees = tracees_open(&tracing->outbox, err)) ||
        (tracer_stops_threads(options) &&
         !(tracing->capture = capture_open(options, &tracing->outbox, err))) ||
        !births_open(&survey->births, plan->recorder, plan->adopts_orphans, err))
        return false;
    tracing->tracees->announces = tracing->capture;
    if (!options->pid_count)
        return births_take_all(&survey->births, tracing->tracees, options->cgroup, err);
    for (size_t i = 0; i < options->pid_count; i++)
        if (!add_process(tracing, options, i, err))
            return false;
    return tracing->tracees->count ||
           error_set(err, WHET_NOT_FOUND, "there is no process to trace");
}

static bool start_watcher(struct tracing *tracing, struct survey *survey, struct watcher *watcher,
                          const struct record_options *options, whet_error *err)
{
    struct run_counts own;
    if (!options->wall)
        return true;
    if (!activity_read_counts(&survey->self, &own) || !own.arrivals)
        return error_set(
            err, WHET_UNSUPPORTED,
            "%s needs /proc/PID/schedstat, which this kernel lacks (CONFIG_SCHED_INFO)",
            setting("recording wall-clock time"));
    watcher_open(watcher, options, tracing->tracees, &survey->births,
                 tracing->capture ? &tracing->judge : NULL, &tracing->warnings);
    return true;
}

static void run(struct tracing *tracing, struct survey *survey, struct watcher *watcher, int socket)
{
    struct pace_timer timer = {.due = tracing->capture ? 0 : UINT64_MAX};
    for (bool is_over = false; !is_over;) {
        bool awaits_stop = stops_answer_all(tracing), has_room = outbox_flush(&tracing->outbox);
        if (tracing->capture)
            survey_prepare(survey, tracing, awaits_stop);
        /* A survey at any moment but the timer's would depend on what the threads do. */
        if (clock_now() >= timer.due)
            timer = pace_set_timer(&tracing->pace, survey_turns(survey));
        uint64_t look = has_room ? watcher->due : clock_now() + TIME_BETWEEN_TRIES;
        sleep_until_child_signal(socket, MIN(timer.due, look), &is_over);
        if (!is_over && has_room && clock_now() >= timer.due)
            survey_take(survey, tracing, &timer);
        else if (!is_over && has_room && clock_now() >= watcher->due)
            watcher_look(watcher);
    }
}

static void answer_stops_for(struct tracing *tracing, uint64_t time, bool gives_up)
{
    for (uint64_t start = clock_now();; sleep_briefly()) {
        if (gives_up)
            stops_give_up(tracing);
        stops_answer_all(tracing);
        if (TAILQ_EMPTY(&tracing->tracees->held) || clock_now() - start > time)
            return;
    }
}

/* The recorder drains the channel until it gets the tracer's last word. */
static void finish(struct tracing *tracing, const struct trace_plan *plan)
{
    answer_stops_for(tracing, plan->is_thread ? WAIT_FOR_LAST_CALLS : WAIT_FOR_LAST_SAMPLES, false);
    if (plan->is_thread)
        answer_stops_for(tracing, WAIT_FOR_LAST_CALLS, true);
    struct tracee *t;
    TAILQ_FOREACH(t, &tracing->tracees->held, held_link)
    {
        t->weight = 0;
    }
    plan->channel->cpu_time = MAX(tracees_cpu_time(tracing->tracees), tracing->tracees->cpu_time);
    struct pollfd recorder = {.fd = plan->socket};
    while (!outbox_flush(&tracing->outbox) && poll(&recorder, 1, 1) <= 0)
        stops_answer_all(tracing);
    char word =
        plan->is_thread || TAILQ_EMPTY(&tracing->tracees->held) ? TRACER_ENDS : TRACER_STAYS;
    send(plan->socket, &word, 1, MSG_NOSIGNAL);
    for (bool ignored; word == TRACER_STAYS && !TAILQ_EMPTY(&tracing->tracees->held);) {
        close(STDERR_FILENO); /* Whoever reads the recorder's messages must not wait for this. */
        sleep_until_child_signal(-1, clock_now() + WAIT_FOR_LAST_CALLS, &ignored);
        stops_answer_all(tracing);
    }
}

void trace_serve(const struct trace_plan *plan)
{
    prctl(PR_SET_NAME, "sample-tracer");
    prctl(PR_SET_TIMERSLACK, 1);
    priority_raise();
    const struct record_options *options = plan->options;
    uint64_t fixed_period = options->frequency ? 1000000000 / options->frequency : options->period;
    struct tracing tracing = {
        .outbox.channel = plan->channel,
        .warnings = {.report = channel_warn, .context = plan->channel},
        .judge.warnings = &tracing.warnings,
        .pace = pace_start(options->overhead, fixed_period,
                           options->branches
                               ? WORK_OF_A_BURST + WORK_OF_A_CYCLE * capture_burst_cycles(options)
                               : WORK_OF_A_STACK),
        .own_child = plan->is_thread ? options->pids[0] : 0,
    };
    tracing.pace.is_even = options->branches;
    struct survey survey;
    survey_open(&survey);
    struct watcher watcher = {.due = UINT64_MAX};
    bool watches = options->wall;
    if (start(&tracing, &survey, plan, &plan->channel->error) &&
        start_watcher(&tracing, &survey, &watcher, options, &plan->channel->error)) {
        send(plan->socket, &(char){TRACER_RUNS}, 1, MSG_NOSIGNAL);
        run(&tracing, &survey, &watcher, plan->socket);
        if (watches)
            watcher_finish(&watcher);
        finish(&tracing, plan);
    } else {
        send(plan->socket, &(char){TRACER_ENDS}, 1, MSG_NOSIGNAL);
    }
    watcher_close(&watcher);
    survey_close(&survey);
    capture_close(tracing.capture);
    tracees_close(tracing.tracees);
    outbox_free(&tracing.outbox);
}
