/* SPDX-License-Identifier: MIT
 * If the tracer dies, the kernel delivers the signal of a stop that has not been waited for, and
 * drops the signal of a stop that has. So each stop is first only peeked at (WNOWAIT), and the stop
 * for a program's own signal is never consumed. */
#include "record/sources/trace/stops.h"

#include <errno.h>
#include <sys/wait.h>

#include "base/clock.h"

enum {
    SYSTEM_CALL_STOP = SIGTRAP | 0x80,
};

static void request(enum __ptrace_request what, pid_t tid, int signal)
{
    ptrace(what, tid, NULL, (void *)(uintptr_t)signal);
}

static void resume(const struct tracee *t, int signal)
{
    request(t->call.state ? PTRACE_SYSCALL : PTRACE_CONT, t->tid, signal);
}

static void consume(pid_t tid, int kind)
{
    siginfo_t ignored;
    waitid(P_PID, (id_t)tid, &ignored, kind | WNOHANG | __WALL);
}

bool stops_start_sampling(struct tracing *tracing, struct tracee *t)
{
    t->is_sampled = !tracing->is_leaving;
    t->period = pace_mean_period(&tracing->pace);
    if (!tracing->has_triggers)
        t->cpu_time = status_cpu_time(t->tid);
    if (!tracing->has_triggers || !t->is_sampled)
        return true;
    channel_set_at_risk(tracing->channel, t->process->space.pid, !t->is_job_stopped);
    return trigger_set(&t->trigger, t->tid, pace_first_period(&tracing->pace)) || errno == ESRCH;
}

static void start_or_warn(struct tracing *tracing, struct tracee *t)
{
    if (!stops_start_sampling(tracing, t))
        warning(&tracing->warnings, "some threads are not recorded: perf_event_open: %s",
                strerror(errno));
}

/* Mends any call that this stop has interrupted. If the stop is for a `signal` that the program
 * does not ignore, the call would have been interrupted anyway, and is left so. */
static void mend(struct tracing *tracing, struct tracee *t, const cpu_registers *registers,
                 int signal)
{
    if (t->call.state ? t->call.state != CALL_RESTARTING : !call_is_cut(registers))
        return;
    uint64_t now = clock_now();
    tracees_observe(tracing->tracees, t, now);
    if (signal && !status_ignores(&t->status, signal)) {
        call_let_fail(&t->call, t->tid, false);
    } else if (!t->call.state && !(tracing->is_leaving && cpu_get_call(registers).result > 0)) {
        bool was_seen = t->asleep_since && t->status.sleeps == t->sleeps_then + 1;
        call_mend(&t->call, t->status.pid, t->tid, registers, was_seen ? t->asleep_since : now);
    }
    stops_wake_at(tracing, t->call.deadline);
}

/* If a thread ran without a break from its resuming to this stop, all the time beyond its trigger's
 * period is latency. But a trigger that falls in the kernel is skipped, and comes a period late. */
static void measure_latency(struct tracing *tracing, struct tracee *t, uint64_t stopped)
{
    uint64_t beyond = stopped - t->resumed - t->period;
    if (!tracing->has_triggers) /* Resuming takes as long as stopping. */
        pace_note(&tracing->pace.latency, 2 * (stopped - t->interrupted));
    else if (t->resumed && beyond < t->period && t->status.sleeps == t->sleeps + 1 &&
             t->status.preemptions == t->preemptions)
        pace_note(&tracing->pace.latency, beyond);
    t->sleeps = t->status.sleeps;
    t->preemptions = t->status.preemptions;
}

/* The thread's CPU time since its last sample. The timer's period would overstate that, since a
 * thread may spend some of a period waiting for a processor. */
static uint64_t time_run(struct tracee *t)
{
    uint64_t before = t->cpu_time;
    t->cpu_time = status_cpu_time(t->tid);
    return t->cpu_time > before ? t->cpu_time - before : t->period;
}

static void rest(struct tracing *tracing, struct tracee *t, uint64_t period)
{
    trigger_rest(&t->trigger, t->tid, period);
    stops_wake_at(tracing, t->trigger.wakes);
}

void stops_consider_rest(struct tracing *tracing, struct tracee *t, uint64_t switches_before,
                         uint64_t time, uint64_t period)
{
    if (trigger_should_rest(&t->trigger, period,
                            t->status.sleeps + t->status.preemptions - switches_before, time))
        rest(tracing, t, period);
}

static void sample(struct tracing *tracing, struct tracee *t, const cpu_registers *registers,
                   uint64_t stopped)
{
    struct space *space = &t->process->space;
    uint64_t ran = tracing->has_triggers ? t->period : time_run(t);
    uint64_t period = pace_next_period(&tracing->pace);
    capture_take(tracing->capture, space, t->tid, registers, stopped, ran);
    if (tracing->has_triggers)
        trigger_set(&t->trigger, t->tid, period);
    uint64_t resumed = clock_now();
    resume(t, 0);

    tracees_observe(tracing->tracees, t, stopped);
    capture_send(tracing->capture, space);
    stops_consider_rest(tracing, t, t->sleeps + t->preemptions, ran, period);
    measure_latency(tracing, t, stopped);
    pace_note(&tracing->pace.work, resumed - stopped);
    t->resumed = resumed;
    t->period = period;
    struct trace_totals *totals = &tracing->channel->totals;
    totals->stops++;
    totals->paused += resumed - stopped + (uint64_t)tracing->pace.latency.value;
    totals->ran += ran;
}

/* For a stop that a trigger or the tracer caused. `is_due` if it was meant for a sample. */
static void answer_induced_stop(struct tracing *tracing, struct tracee *t, bool is_due,
                                uint64_t stopped)
{
    cpu_registers registers;
    bool is_read = cpu_read(t->tid, &registers);
    if (is_read)
        mend(tracing, t, &registers, 0);
    if (is_due && trigger_is_late(&t->trigger)) {
        rest(tracing, t, t->period);
        is_due = false;
    }
    if (is_read && is_due && t->is_sampled)
        sample(tracing, t, &registers, stopped);
    else
        resume(t, 0);
}

static void answer_job_control(struct tracing *tracing, struct tracee *t, bool is_stopped)
{
    if (tracing->has_triggers && t->is_job_stopped != is_stopped)
        channel_set_at_risk(tracing->channel, t->process->space.pid, !is_stopped);
    t->is_job_stopped = is_stopped;
    if (is_stopped) {
        call_let_fail(&t->call, t->tid, true);
        request(PTRACE_LISTEN, t->tid, 0);
    }
}

/* A thread that calls exec takes over the main thread's id, and no exit is reported for either. */
static void answer_exec(struct tracing *tracing, pid_t pid, uint64_t stopped)
{
    struct tracees *all = tracing->tracees;
    unsigned long former = (unsigned long)pid;
    ptrace(PTRACE_GETEVENTMSG, pid, NULL, &former);
    if (all->threads[former])
        tracees_remove(all, all->threads[former]);
    if (all->threads[pid])
        tracees_remove(all, all->threads[pid]);
    struct tracee *t =
        program_suits_tracing(pid, true, &tracing->warnings) ? tracees_add(all, pid) : NULL;
    if (!t) {
        request(PTRACE_DETACH, pid, 0);
        return;
    }
    space_close(&t->process->space);
    tracees_announce(all, t, STREAM_NAME, true, stopped);
    start_or_warn(tracing, t);
    resume(t, 0);
}

/* A thread is added at its own first stop, which may come before its parent's report of it. */
static struct tracee *add_new_thread(struct tracing *tracing, pid_t tid, uint64_t stopped)
{
    struct tracee *t = tracees_add(tracing->tracees, tid);
    if (t) {
        tracees_announce(tracing->tracees, t, STREAM_FORK, false, stopped);
        tracees_announce(tracing->tracees, t, STREAM_NAME, false, stopped);
        start_or_warn(tracing, t);
    } else {
        warning(&tracing->warnings, "some threads are not recorded; raise `ulimit -Hn`");
    }
    return t;
}

static void answer_stop(struct tracing *tracing, pid_t tid, int code, uint64_t stopped)
{
    int signal = code & 0xff, event = code >> 8;
    bool is_trigger = !event && trigger_has_fired(tid, signal);
    bool is_signal = !event && !is_trigger && signal != SYSTEM_CALL_STOP;
    if (!is_signal)
        consume(tid, WSTOPPED);
    if (event == PTRACE_EVENT_EXEC) {
        answer_exec(tracing, tid, stopped);
        return;
    }
    struct tracee *t = tracing->tracees->threads[tid];
    if (!t && !(t = add_new_thread(tracing, tid, stopped))) {
        request(PTRACE_DETACH, tid, is_signal ? signal : 0);
        return;
    }
    cpu_registers registers;
    if (event == PTRACE_EVENT_STOP)
        answer_job_control(tracing, t, signal != SIGTRAP);
    if (is_trigger || (event == PTRACE_EVENT_STOP && signal == SIGTRAP)) {
        answer_induced_stop(tracing, t, is_trigger || t->interrupted, stopped);
    } else if (event != PTRACE_EVENT_STOP) {
        if (signal == SYSTEM_CALL_STOP)
            call_follow(&t->call, tid);
        if (is_signal && cpu_read(tid, &registers))
            mend(tracing, t, &registers, signal);
        resume(t, is_signal ? signal : 0);
    }
    t->interrupted = 0; /* Any kind of stop satisfies a PTRACE_INTERRUPT. */
}

bool stops_answer_next(struct tracing *tracing)
{
    siginfo_t news = {0};
    if (waitid(P_ALL, 0, &news, WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL) != 0 ||
        !news.si_pid)
        return false;
    uint64_t now = clock_now();
    if (news.si_code == CLD_TRAPPED || news.si_code == CLD_STOPPED) {
        answer_stop(tracing, news.si_pid, news.si_status, now);
        return true;
    }
    struct tracee *t = tracing->tracees->threads[news.si_pid];
    consume(news.si_pid, WEXITED); /* Only then does the real parent learn of the exit. */
    if (t) {
        tracees_announce(tracing->tracees, t, STREAM_EXIT, false, now);
        tracees_remove(tracing->tracees, t);
    }
    return true;
}
