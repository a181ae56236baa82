/* SPDX-License-Identifier: MIT
 * The tracer's main loop: one thread waits for stops, timers and the recorder's end. */
#include "record/sources/trace/tracer.h"

#include <errno.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "record/sources/events/attributes.h"
#include "record/sources/trace/stops.h"

enum {
    SOCKET = 3, /* To the recorder. */
    TRACE_OPTIONS = PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                    PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD,
    /* Guesses, until pauses have been measured. All times here are in nanoseconds. */
    WORK_OF_A_BURST = 1800000,
    WORK_OF_A_STACK = 30000,
    /* With triggers, threads are visited only to learn of their waits and context switches. */
    TIME_BETWEEN_VISITS = 20000000,
    THREADS_IN_A_VISIT = 16,
    PAUSE_FOR_EACH_VISIT = 10, /* The least pause after a long visit, as a multiple of its time. */
    STOPS_BETWEEN_TIMERS = 64,
    TIME_BETWEEN_TRIES = 1000000,
    TRIES_TO_LEAVE = 5000,
};

static bool explain_refusal(pid_t pid, pid_t tracer, whet_error *err)
{
    if (tracer)
        return error_set(err, WHET_SYSTEM,
                         "cannot trace process %d: process %d, perhaps a debugger, does already",
                         pid, tracer);
    error_system(err, "cannot trace process %d", pid);
    return error_set(
        err, WHET_SYSTEM,
        "%s; it is not this user's, or kernel.yama.ptrace_scope, a seccomp filter or a "
        "security module forbids ptrace",
        err->message);
}

/* A thread that a tracee has started is traced already, and is added at its first stop. */
static bool seize(struct tracing *tracing, pid_t pid, pid_t tid, bool from_exec, whet_error *err)
{
    if (ptrace(PTRACE_SEIZE, tid, NULL, (void *)TRACE_OPTIONS) != 0) {
        int cause = errno;
        struct thread_status status = status_of(tid);
        errno = cause;
        return status_has_ended(&status) || status.tracer == getpid() ||
               explain_refusal(pid, status.tracer, err);
    }
    struct tracee *t = tracees_add(tracing->tracees, tid);
    return !t || from_exec || stops_start_sampling(tracing, t) ||
           record_open_failed_in("cpu-clock", pid, err);
}

/* Threads that are not yet seized may start others, so this repeats until it finds no new one. */
static bool attach(struct tracing *tracing, pid_t pid, bool from_exec, whet_error *err)
{
    AUTO_FREE id_list threads = {0};
    bool ok = true;
    for (size_t known = SIZE_MAX; ok && known != tracing->tracees->count;) {
        known = tracing->tracees->count;
        threads.count = 0;
        ok = system_threads(pid, &threads, err);
        for (size_t i = 0; ok && i < threads.count; i++)
            ok = tracing->tracees->threads[threads.data[i]] ||
                 seize(tracing, pid, threads.data[i], from_exec, err);
    }
    return ok;
}

static bool start(struct tracing *tracing, const struct record_options *options, whet_error *err)
{
    if (!(tracing->tracees = heap_new(struct tracees, 1, err)))
        return false;
    tracing->tracees->channel = tracing->channel;
    TAILQ_INIT(&tracing->tracees->list);
    if (!(tracing->capture = capture_open(options, tracing->channel, err)))
        return false;
    for (size_t i = 0; i < options->pid_count; i++)
        if ((options->from_exec ||
             program_suits_tracing(options->pids[i], false, &tracing->warnings)) &&
            !attach(tracing, options->pids[i], options->from_exec, err))
            return false;
    return tracing->tracees->count ||
           error_set(err, WHET_NOT_FOUND, "there is no process to trace");
}

/* Reads the status of the next threads in turn and, without triggers, interrupts the running ones
 * for a sample. Returns the time of the next visit. */
static uint64_t visit_threads(struct tracing *tracing, uint64_t now)
{
    struct tracees *all = tracing->tracees;
    size_t count = tracing->has_triggers ? MIN(all->count, (size_t)THREADS_IN_A_VISIT) : all->count;
    for (struct tracee *t; count > 0 && (t = TAILQ_FIRST(&all->list)); count--) {
        TAILQ_REMOVE(&all->list, t, link);
        TAILQ_INSERT_TAIL(&all->list, t, link);
        uint64_t switches = t->status.sleeps + t->status.preemptions, since = now - t->observed;
        tracees_observe(all, t, now);
        stops_consider_rest(tracing, t, switches, since, pace_next_period(&tracing->pace));
        bool is_mending = t->call.state == CALL_RESTARTING || t->call.state == CALL_RUNNING;
        if (tracing->has_triggers || !t->is_sampled || t->status.state != 'R' || t->interrupted ||
            is_mending)
            continue;
        t->interrupted = clock_now();
        ptrace(PTRACE_INTERRUPT, t->tid, NULL, NULL);
        /* A stopped thread must not wait for thousands of others. This may remove any tracee. */
        if (count > THREADS_IN_A_VISIT)
            stops_answer_next(tracing);
    }
    if (tracing->has_triggers)
        return now + TIME_BETWEEN_VISITS;
    uint64_t period = pace_next_period(&tracing->pace), took = clock_now() - now;
    return now + MAX(period, all->count > THREADS_IN_A_VISIT ? took * PAUSE_FOR_EACH_VISIT : 0);
}

/* Wakes resting triggers, and interrupts mended calls whose timeouts have expired. A call that has
 * yet to be restarted is tried again later. */
static void meet_deadlines(struct tracing *tracing, uint64_t now)
{
    tracing->next_deadline = UINT64_MAX;
    struct tracee *t;
    TAILQ_FOREACH(t, &tracing->tracees->list, link)
    {
        if (t->trigger.wakes && t->trigger.wakes <= now)
            trigger_wake(&t->trigger, t->tid);
        stops_wake_at(tracing, t->trigger.wakes);
        uint64_t deadline = t->call.deadline;
        if (deadline && deadline <= now && t->call.state == CALL_RUNNING)
            ptrace(PTRACE_INTERRUPT, t->tid, NULL, NULL);
        stops_wake_at(tracing, deadline && deadline <= now ? now + TIME_BETWEEN_TRIES : deadline);
    }
}

static void run(struct tracing *tracing, int children)
{
    struct pollfd watched[] = {{.fd = SOCKET, .events = POLLIN},
                               {.fd = children, .events = POLLIN}};
    for (uint64_t next_visit = 0; !watched[0].revents;) {
        unsigned answered = 0;
        while (answered < STOPS_BETWEEN_TIMERS && stops_answer_next(tracing))
            answered++;
        uint64_t now = clock_now();
        if (now >= next_visit)
            next_visit = visit_threads(tracing, now);
        if (now >= tracing->next_deadline)
            meet_deadlines(tracing, now);
        uint64_t left =
            answered < STOPS_BETWEEN_TIMERS ? MIN(next_visit, tracing->next_deadline) - now : 0;
        struct timespec wait = {.tv_sec = (time_t)(left / 1000000000),
                                .tv_nsec = (long)(left % 1000000000)};
        struct signalfd_siginfo ignored;
        if (ppoll(watched, COUNT_OF(watched), &wait, NULL) > 0 && watched[1].revents &&
            read(children, &ignored, sizeof ignored) < 0)
            continue;
    }
}

/* The tracer's exit detaches every thread without waking it. Before the exit, no thread may have a
 * trigger's SIGSTOP still to come, or be in a transfer whose arguments were changed. */
static void leave(struct tracing *tracing)
{
    struct tracees *all = tracing->tracees;
    struct tracee *t;
    tracing->is_leaving = true;
    TAILQ_FOREACH(t, &all->list, link)
    {
        t->is_sampled = false;
        trigger_close(&t->trigger);
    }
    for (int tries = 0; tries < TRIES_TO_LEAVE; tries++) {
        bool is_clear = true;
        TAILQ_FOREACH(t, &all->list, link)
        {
            tracees_observe(all, t, clock_now());
            if (t->call.is_transfer)
                ptrace(PTRACE_INTERRUPT, t->tid, NULL, NULL);
            /* A thread in a tracing stop may be about to take the SIGSTOP. */
            bool may_stop = t->status.state == 't' || (t->status.pending & signal_bit(SIGSTOP));
            is_clear &= t->status.state == 'Z' ||
                        !(t->call.is_transfer || (may_stop && !t->is_job_stopped));
        }
        for (size_t left = all->count + STOPS_BETWEEN_TIMERS;
             left > 0 && stops_answer_next(tracing);)
            left--;
        if (is_clear)
            break;
        nanosleep(&(struct timespec){.tv_nsec = TIME_BETWEEN_TRIES}, NULL);
    }
}

void trace_serve(const struct record_options *options, struct channel *channel, int socket)
{
    /* What stops or kills the recorder, by its job or by its name, must not reach the tracer. */
    setsid();
    prctl(PR_SET_NAME, "sample-tracer");
    prctl(PR_SET_TIMERSLACK, 1);
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    dup2(socket, SOCKET);
    closefrom(SOCKET + 1);
    close(STDIN_FILENO);
    close(STDOUT_FILENO);

    uint64_t fixed_period = options->frequency ? 1000000000 / options->frequency : options->period;
    struct tracing tracing = {
        .channel = channel,
        .warnings = {.report = channel_warn, .context = channel},
        .pace = pace_start(options->overhead, fixed_period,
                           options->branches ? WORK_OF_A_BURST : WORK_OF_A_STACK),
        .has_triggers = !options->ptrace,
        .next_deadline = UINT64_MAX,
    };
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    int children = signalfd(-1, &signals, SFD_NONBLOCK);
    whet_error err;
    if (children < 0 ? error_system(&err, "signalfd") : start(&tracing, options, &err)) {
        send(SOCKET, "", 1, MSG_NOSIGNAL);
        run(&tracing, children);
    } else {
        channel->error = err;
    }
    if (tracing.tracees)
        leave(&tracing);
    _exit(EXIT_SUCCESS);
}
