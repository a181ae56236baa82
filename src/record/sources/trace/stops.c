/* SPDX-License-Identifier: MIT
 * If the tracer dies, the kernel delivers the signal of a stop that has not been waited for, and
 * drops the signal of a stop that has. So stops are only peeked at (WNOWAIT). */
#include "record/sources/trace/stops.h"

#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "os/thread_status.h"

enum {
    SYSTEM_CALL_STOP = SIGTRAP | 0x80,
    /* An attached thread that exits before its process does could never be detached again. */
    TRACE_OPTIONS = PTRACE_O_TRACEEXIT | PTRACE_O_TRACESYSGOOD,
    LONGEST_HOLD_UP = 1000000, /* More is a rare event, such as the first look at a program. */
    STOPS_IN_THE_SHARE = 128,  /* About how many stops `share_in_calls` remembers. */
};

/* Set while the tracer may be blocked in PTRACE_SEIZE, for the signal handler. */
static _Thread_local const struct tracing *seizing;

static void request(enum __ptrace_request what, pid_t tid, int signal)
{
    ptrace(what, tid, NULL, (void *)(uintptr_t)signal);
}

/* False if the thread is not attached. If it has no news, `si_pid` is 0. */
static bool wait_for(pid_t tid, siginfo_t *news, int flags)
{
    *news = (siginfo_t){0};
    return waitid(P_PID, (id_t)tid, news, WEXITED | WNOHANG | __WALL | __WNOTHREAD | flags) == 0;
}

static bool is_stop(const siginfo_t *news)
{
    return news->si_code == CLD_TRAPPED || news->si_code == CLD_STOPPED;
}

/* Only once the tracer has waited for a thread does the real parent learn of its exit. */
static void pass_exit_on(const struct tracing *tracing, pid_t tid)
{
    siginfo_t ignored;
    if (tid != tracing->own_child)
        wait_for(tid, &ignored, 0);
}

static void let_exit(const struct tracing *tracing, pid_t tid)
{
    siginfo_t news;
    if (!wait_for(tid, &news, WSTOPPED | WNOWAIT) || !news.si_pid)
        return;
    if (!is_stop(&news))
        pass_exit_on(tracing, tid);
    else if (news.si_status >> 8 == PTRACE_EVENT_EXIT)
        request(PTRACE_DETACH, tid, 0);
}

/* Attaching waits for an exec to finish, and an exec waits for the process's other threads to end.
 * If one of those is held, the tracer must let it go from within the wait. A held thread that has
 * made an exec since it was last answered has its process's id by now. */
static void let_held_threads_exit(const struct tracing *tracing)
{
    const struct tracee *t;
    TAILQ_FOREACH(t, &tracing->tracees->held, held_link)
    {
        let_exit(tracing, t->tid);
        let_exit(tracing, t->process->space.pid);
    }
}

void stops_on_child_signal(int number)
{
    (void)number;
    int earlier_errno = errno;
    if (seizing)
        let_held_threads_exit(seizing);
    errno = earlier_errno;
}

static bool seize(const struct tracing *tracing, const struct tracee *t)
{
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    bool may_deadlock = t->process->held_count > 0;
    if (may_deadlock) {
        let_held_threads_exit(tracing); /* Their signal may have ended the sleep before this. */
        seizing = tracing;
        pthread_sigmask(SIG_UNBLOCK, &child, NULL);
    }
    bool is_seized = ptrace(PTRACE_SEIZE, t->tid, NULL, (void *)TRACE_OPTIONS) == 0;
    if (is_seized)
        request(PTRACE_INTERRUPT, t->tid, 0);
    if (may_deadlock) {
        pthread_sigmask(SIG_BLOCK, &child, NULL);
        seizing = NULL;
    }
    return is_seized;
}

/* An exec by another thread, which takes over this one's id, also causes a refusal. */
static void explain_refusal(const struct tracing *tracing, const struct tracee *t)
{
    struct thread_status status = status_of(t->tid);
    AUTO_CLOSE int memory = status_open_file(t->tid, "mem");
    bool is_forbidden = memory < 0 && errno == EACCES;
    if (status.tracer && status.tracer != gettid())
        warning(&tracing->warnings, "samples of %s are missing, since another process traced it",
                status.name);
    else if (is_forbidden && !status_has_ended(&status))
        warning(&tracing->warnings, "samples of %s are missing, since this user may not trace it",
                status.name);
}

bool stops_ask(struct tracing *tracing, struct tracee *t, uint64_t weight)
{
    if (!seize(tracing, t)) {
        explain_refusal(tracing, t);
        return false;
    }
    tracees_set_held(tracing->tracees, t, true);
    t->weight = weight;
    return true;
}

static struct capture_subject announce(struct tracing *tracing, struct tracee *t, uint64_t weight)
{
    uint64_t now = clock_now();
    tracees_announce(tracing->tracees, t, now - 1); /* As for mappings: see space_enter(). */
    return (struct capture_subject){.space = &t->process->space,
                                    .tid = t->tid,
                                    .cpu = t->state.cpu,
                                    .first_stack = t->process->program.stack,
                                    .mapped = t->state.mapped,
                                    .time = now,
                                    .period = weight,
                                    .has_own_cpu = !tracing->shares_cpu};
}

void stops_sample_unstopped(struct tracing *tracing, struct tracee *t, uint64_t weight,
                            uint8_t mode)
{
    struct capture_subject subject = announce(tracing, t, weight);
    capture_take_bare(tracing->capture, &subject, mode);
}

/* False if the thread has turned out to run a program that is not sampled. */
static bool take_sample(struct tracing *tracing, struct tracee *t,
                        const struct cpu_registers *registers)
{
    struct traced_process *process = t->process;
    bool is_in_call = registers->call >= 0;
    if ((is_in_call && !tracees_observe(t, &tracing->judge)) || !process->is_suitable)
        return false;
    struct capture_subject subject = announce(tracing, t, t->weight);
    if (program_has_just_begun(registers)) /* The time was the kernel's, in the exec. */
        capture_take_bare(tracing->capture, &subject, STREAM_MODE_KERNEL);
    else
        capture_take(tracing->capture, &subject, registers);
    process->share_in_calls += (is_in_call - process->share_in_calls) / (double)STOPS_IN_THE_SHARE;
    return true;
}

static void count_pause(struct tracing *tracing, struct tracee *t, uint64_t work)
{
    pace_note(&tracing->pace.work, work + t->held_up);
    t->paused = work + (uint64_t)tracing->pace.latency.value;
    t->total_paused += work + (uint64_t)tracing->pace.latency.value / 2;
    struct trace_totals *totals = &tracing->outbox.channel->totals;
    totals->stops++;
    totals->paused += t->paused + t->held_up;
    totals->unavoidable +=
        MIN(t->process->space.reading, work) + (uint64_t)tracing->pace.latency.value;
    totals->ran += t->weight;
}

/* The kernel keeps even an ignored signal for a thread that is attached. */
static bool is_due_to_tracing(pid_t tid, int signal, int event)
{
    if (event)
        return event == PTRACE_EVENT_STOP && signal == SIGTRAP;
    struct thread_status status = status_of(tid);
    return status_ignores(&status, signal);
}

static void answer_stop(struct tracing *tracing, struct tracee *t, int code)
{
    uint64_t start = pace_work_clock();
    int signal = code & 0xff, event = code >> 8;
    struct cpu_registers registers;
    uint64_t asked = clock_now();
    bool is_read = cpu_read(t->tid, &registers);
    t->process->space.reading = clock_now() - asked;
    bool is_sampled = is_read && t->weight && take_sample(tracing, t, &registers);
    if (signal == SYSTEM_CALL_STOP)
        call_follow(&t->call, t->tid);
    else if (!is_read || tracing->is_giving_up || !is_due_to_tracing(t->tid, signal, event))
        call_give_up(&t->call, t->tid);
    else if (!program_regain_privilege(t->tid, &registers, &tracing->warnings))
        call_mend(&t->call, t->process->space.pid, t->tid, &registers);
    uint64_t end = pace_work_clock();
    if (is_sampled)
        t->resumed = clock_now();
    request(t->call.state ? PTRACE_SYSCALL : PTRACE_DETACH, t->tid,
            event || signal == SYSTEM_CALL_STOP ? 0 : signal);
    /* A thread that is killed during its stop cannot be detached, and stops once more as it exits.
     */
    siginfo_t news;
    tracees_set_held(tracing->tracees, t, wait_for(t->tid, &news, WSTOPPED | WNOWAIT));
    if (is_sampled) {
        capture_finish(tracing->capture);
        space_refresh(&t->process->space);
        uint64_t around = tracing->shares_cpu ? t->held_up + (pace_work_clock() - end) : 0;
        t->held_up = MIN(around, (uint64_t)LONGEST_HOLD_UP);
        count_pause(tracing, t, end - start);
        /* The thread has run during the work that followed its burst. */
        tracing->pace.resumed = tracing->pace.is_even && !tracing->shares_cpu ? t->resumed : 0;
    }
    t->weight = 0;
}

static void release(struct tracing *tracing, struct tracee *t)
{
    tracees_set_held(tracing->tracees, t, false);
    t->call.state = CALL_NONE;
    t->weight = 0;
}

/* A thread that calls exec takes over the id of the process's first thread. A request to stop that
 * named its former id has then failed. */
static void follow_exec(struct tracing *tracing, struct tracee *t)
{
    struct tracee *first = tracing->tracees->threads[t->process->space.pid];
    siginfo_t news;
    if (first && first != t && wait_for(first->tid, &news, WSTOPPED | WNOWAIT)) {
        if (!news.si_pid)
            request(PTRACE_INTERRUPT, first->tid, 0);
        tracees_set_held(tracing->tracees, first, true);
        first->weight = MAX(first->weight, t->weight);
    }
}

bool stops_answer(struct tracing *tracing, struct tracee *t)
{
    siginfo_t news;
    if (!wait_for(t->tid, &news, WSTOPPED | WNOWAIT)) {
        follow_exec(tracing, t);
        release(tracing, t);
    } else if (!news.si_pid) {
        return false;
    } else if (is_stop(&news)) {
        answer_stop(tracing, t, news.si_status);
    } else {
        if (t->weight)
            stops_sample_unstopped(tracing, t, t->weight, STREAM_MODE_KERNEL);
        pass_exit_on(tracing, t->tid);
        release(tracing, t);
    }
    return true;
}

bool stops_answer_all(struct tracing *tracing)
{
    bool awaits_sample = false;
    for (bool has_answered = true; has_answered;) {
        has_answered = awaits_sample = false;
        for (struct tracee *t = TAILQ_FIRST(&tracing->tracees->held), *next; t; t = next) {
            next = TAILQ_NEXT(t, held_link);
            has_answered |= stops_answer(tracing, t);
            awaits_sample |= t->weight != 0;
        }
    }
    return awaits_sample;
}

void stops_give_up(struct tracing *tracing)
{
    tracing->is_giving_up = true;
    struct tracee *t;
    TAILQ_FOREACH(t, &tracing->tracees->held, held_link)
    {
        request(PTRACE_INTERRUPT, t->tid, 0);
    }
}
