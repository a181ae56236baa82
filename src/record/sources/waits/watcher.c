/* SPDX-License-Identifier: MIT
 * One read of "schedstat" shows that a blocked thread has not moved. Any other thread is asked for
 * its system call, and then again for its counts, which tell whether it stayed put meanwhile. */
#include "record/sources/waits/watcher.h"

#include <errno.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "arch/arch.h"
#include "base/clock.h"
#include "os/call_names.h"
#include "os/thread_status.h"
#include "record/sources/trace/stack.h"

enum {
    /* A look that comes this late was let in by some thread's blocking, and so is not random. */
    NOTABLE_LATENESS = 250000,
    MOST_SKIPPED = 3,
    COST_OF_WAKING = 15000, /* To the thread that the watcher displaces. */
    LOOKS_IN_THE_COST = 8,
    NOTABLE_DELAY = 200000, /* Worth asking whether the thread was preempted or woken. */
    MOST_DELAY_DUE = 1000000,
    TIME_BETWEEN_CHARGES = 10000000,  /* While a thread runs. */
    TIME_BETWEEN_CHECKS = 1000000000, /* Of a wait that goes on. */
    /* Each look takes in only some of the threads that have long been blocked. */
    DORMANT_IN_A_LOOK = 16,
    LEAST_STRIDE = 4,
    DORMANT_AFTER = 1000000000,
    BLIND_COPY = 32 << 10, /* Of a stack whose end is unknown, such as a coroutine's. */
};

#define SHARE_OF_EACH_PROCESSOR 0.0125
#define MOST_SHARE 0.4
#define LEAST_BRISKNESS 0.1

static struct wait_note note_about(const struct tracee *t, enum wait_note_kind kind, uint64_t time)
{
    return (struct wait_note){.kind = kind,
                              .time = time,
                              .pid = (uint32_t)t->process->space.pid,
                              .tid = (uint32_t)t->tid};
}

static void send_charges(struct watcher *w, struct tracee *t, enum wait_note_kind kind,
                         uint64_t now)
{
    struct wait_note note = note_about(t, kind, now);
    note.charges = t->watch.account.due;
    note.is_blocked = t->watch.account.last.is_blocked;
    t->watch.account.due = (struct wait_charges){0};
    t->watch.charged = now;
    tracees_announce(w->tracees, t, now - 1);
    outbox_add_wait(w->tracees->outbox, &note);
}

static uint64_t end_of_stack(struct tracee *t, uint64_t sp, uint64_t now)
{
    struct space *space = &t->process->space;
    struct thread_watch *watch = &t->watch;
    if (sp < watch->stack_start || sp >= watch->stack_end || !space->is_open) {
        space_enter(space, t->tid, sp, now);
        struct region region = space_region(space, sp);
        uint64_t first = t->process->program.stack;
        watch->stack_start = region.start;
        watch->stack_end = region.access & OVERLAY_WRITE ? region.end : 0;
        watch->is_own_stack = region.end % GO_HEAP_CHUNK != 0;
        watch->is_first_stack = first > sp && first < watch->stack_end;
        if (watch->is_first_stack) {
            watch->stack_end = MIN(region.end, first + STACK_ABOVE_OUTERMOST);
            watch->is_own_stack = true;
        }
    }
    bool is_near = watch->is_own_stack && watch->stack_end - sp <= STACK_DEEPEST;
    return MAX(is_near ? watch->stack_end : MIN(watch->stack_end, sp + BLIND_COPY), sp);
}

/* The copy lasts until the next. It is empty if the process has begun another program. */
static whet_bytes copy_stack(struct watcher *w, struct tracee *t, uint64_t sp, uint64_t now)
{
    byte_buffer *copy = &w->tracees->scratch;
    size_t size = sp && w->stack_limit ? MIN(end_of_stack(t, sp, now) - sp, w->stack_limit) : 0;
    if (!size || !vec_reserve(copy, size, &(whet_error){0}))
        return (whet_bytes){0};
    return (whet_bytes){copy->data, space_read_known(&t->process->space, sp, copy->data, size)};
}

static whet_bytes capture_interpreter(struct watcher *w, struct tracee *t,
                                      const struct python_plan *plan, uint64_t sp, uint64_t now)
{
    struct space *space = &t->process->space;
    const struct python_subject subject = {.plan = plan,
                                           .pid = (uint32_t)space->pid,
                                           .now = now,
                                           .sp = sp,
                                           .stack_end =
                                               t->watch.is_first_stack ? 0 : t->watch.stack_end,
                                           .read = space_read_structs,
                                           .context = space};
    return outbox_capture(w->tracees->outbox, &subject);
}

static void name_cause(const struct tracee *t, const struct blocked_thread *at,
                       const struct python_plan *plan, struct stream_wait *wait)
{
    const char *name = call_name(at->call);
    if (t->state.is_stopped)
        strcpy(wait->name, STREAM_WAIT_STOPPED);
    else if (at->pc && at->call < 0)
        strcpy(wait->name, STREAM_WAIT_FAULT);
    else if (name)
        snprintf(wait->name, sizeof wait->name, "%s", name);
    else if (at->pc && at->call != CALL_UNKNOWN)
        snprintf(wait->name, sizeof wait->name, "%ld", at->call);
    if (name && at->call == SYS_futex)
        wait->object = at->arguments[0];
    if (wait->object - plan->runtime < plan->runtime_size)
        strcpy(wait->name, STREAM_WAIT_GIL);
}

enum finding {
    FOUND_GONE,
    FOUND_RUNNABLE,
    FOUND_BLOCKED,
};

/* Outside a system call, and for a thread that this user may not trace, "stat" has to tell. */
static enum finding find(struct watcher *w, struct tracee *t, struct blocked_thread *at)
{
    enum activity_call answer = activity_read_call(&t->activity, at);
    t->state.is_stopped = false;
    if (answer == ACTIVITY_RUNNABLE)
        return FOUND_RUNNABLE;
    if (answer == ACTIVITY_BLOCKED && at->call >= 0 && at->pc)
        return FOUND_BLOCKED;
    if (!tracees_observe(t, w->judge) || t->state.has_ended)
        return FOUND_GONE;
    if (answer == ACTIVITY_DENIED && !t->state.is_exiting)
        warning(w->warnings,
                "the waits of %s have no stacks, since this user may not trace it; run as root, or "
                "see kernel.yama.ptrace_scope",
                status_of(t->process->space.pid).name);
    return t->state.is_runnable || (t->is_held && t->state.is_stopped) ? FOUND_RUNNABLE
                                                                       : FOUND_BLOCKED;
}

/* A brief wait for a processor is taken to follow a wait only if one was just seen. */
static bool was_preempted(struct tracee *t, const struct reading_of_thread *now)
{
    const struct reading_of_thread *last = &t->watch.account.last;
    if (now->counts.waited - last->counts.waited < NOTABLE_DELAY)
        return !last->is_blocked;
    uint64_t before = t->watch.preemptions;
    t->watch.preemptions = status_of(t->tid).preemptions;
    return t->watch.preemptions != before || now->paused != last->paused;
}

static void add_reading(struct tracee *t, struct run_counts counts, bool is_blocked, uint64_t now)
{
    struct reading_of_thread reading = {
        .time = now, .counts = counts, .paused = t->total_paused, .is_blocked = is_blocked};
    reading.was_preempted = was_preempted(t, &reading);
    account_add(&t->watch.account, reading);
}

/* A thread that is looked at only now and then has been in its new wait for as long as the time
 * since the last look, on average. */
static void begin_wait(struct watcher *w, struct tracee *t, const struct blocked_thread *at,
                       bool is_rare_look, struct run_counts before, uint64_t now)
{
    struct thread_watch *watch = &t->watch;
    struct wait_note note = note_about(t, WAIT_SEEN, now);
    whet_bytes stack = copy_stack(w, t, at->sp, now);
    const struct python_plan plan =
        channel_plan_of(w->tracees->outbox->channel, t->process->space.pid);
    whet_bytes capture = stack.size ? capture_interpreter(w, t, &plan, at->sp, now) : stack;
    watch->plan = plan.serial;
    struct run_counts after = before;
    activity_read_counts(&t->activity, &after);
    note.has_moved = watch->has_moved = after.arrivals != before.arrivals;
    uint64_t unseen = now - watch->account.still_until;
    add_reading(t, after, true, now);
    struct wait_charges withheld = account_withhold(&watch->account, !watch->has_wait ? UINT64_MAX
                                                                     : is_rare_look   ? unseen
                                                                                      : 0);
    if (w->tracees->announces || (at->sp && !stack.size))
        tracees_observe(t, w->judge);
    send_charges(w, t, WAIT_CHARGED, now - 1);
    watch->account.due = withheld;
    watch->has_wait = true;
    watch->began = now;
    note.registers = arch_registers_of_blocked(at);
    note.wait.serial = watch->serial;
    name_cause(t, at, &plan, &note.wait);
    outbox_put_memory(w->tracees->outbox, at->sp, stack);
    outbox_put_memory(w->tracees->outbox, CAPTURE_ADDRESS, capture);
    outbox_add_wait(w->tracees->outbox, &note);
    tracees_announce_code(w->tracees, t, now, at->pc, stack);
}

static void go_on_running(struct watcher *w, struct tracee *t, struct run_counts counts,
                          uint64_t now)
{
    struct thread_watch *watch = &t->watch;
    const struct wait_charges *due = &watch->account.due;
    add_reading(t, counts, false, now);
    if ((watch->has_wait && due->blocked) || due->woken + due->preempted >= MOST_DELAY_DUE ||
        now - watch->charged >= TIME_BETWEEN_CHARGES) {
        struct wait_charges withheld =
            account_withhold(&watch->account, watch->has_wait ? 0 : UINT64_MAX);
        send_charges(w, t, WAIT_CHARGED, now);
        watch->account.due = withheld;
    }
}

/* A thread that is new since the last look started at some time since then. */
static bool open_account(struct watcher *w, struct tracee *t, struct run_counts counts,
                         uint64_t now)
{
    bool awaited_exec = t->process->awaits_exec;
    if (!tracees_observe(t, w->judge) || t->state.has_ended || t->state.is_of_kernel ||
        t->process->awaits_exec)
        return false;
    struct reading_of_thread first = {.time = now, .counts = counts, .paused = t->total_paused};
    if (t->is_born && !awaited_exec) {
        first.time -= MAX(counts.cpu_time + counts.waited, (now - w->last_look) / 2);
        first.counts = (struct run_counts){0};
    }
    t->watch = (struct thread_watch){.is_open = true,
                                     .account = account_open(first),
                                     .charged = now,
                                     .serial = MARK_RECORDED,
                                     .preemptions = t->is_born ? 0 : status_of(t->tid).preemptions};
    return true;
}

static void close_account(struct watcher *w, struct tracee *t, bool is_gone)
{
    if (!t->watch.is_open)
        return;
    uint64_t now = clock_now();
    wakers_drain(&w->wakers);
    account_close(&t->watch.account, now, is_gone);
    send_charges(w, t, WAIT_CLOSED, now);
    wakers_mark(&w->wakers, t->tid, MARK_NONE);
    t->watch.is_open = false;
}

/* False if the thread is gone. */
static bool look_at(struct watcher *w, struct tracee *t, bool is_rare_look, bool is_last_look)
{
    struct thread_watch *watch = &t->watch;
    struct run_counts counts;
    struct blocked_thread at;
    if (!activity_read_counts(&t->activity, &counts))
        return false;
    uint64_t now = clock_now();
    /* A thread that execs takes the id of its process's first thread, and brings its own counts. */
    if (counts.arrivals < watch->account.last.counts.arrivals)
        close_account(w, t, true);
    if (!watch->is_open && !open_account(w, t, counts, now))
        return true;
    bool is_still =
        account_is_still(&watch->account, counts) && !watch->has_moved &&
        watch->plan == channel_plan_of(w->tracees->outbox->channel, t->process->space.pid).serial;
    if (is_still && now - watch->charged < TIME_BETWEEN_CHECKS && !is_last_look) {
        watch->account.still_until = now;
        return true;
    }
    if (!is_still) {
        watch->serial = watch->serial == UINT8_MAX ? MARK_RECORDED + 1 : watch->serial + 1;
        wakers_mark(&w->wakers, t->tid, watch->serial);
    }
    enum finding finding = find(w, t, &at);
    if (finding == FOUND_GONE) {
        close_account(w, t, true);
    } else if (finding == FOUND_RUNNABLE) {
        wakers_mark(&w->wakers, t->tid, MARK_RECORDED);
        go_on_running(w, t, counts, now);
    } else if (is_still) {
        add_reading(t, counts, true, now);
        send_charges(w, t, WAIT_CHARGED, now);
        activity_rest(&t->activity);
    } else {
        begin_wait(w, t, &at, is_rare_look, counts, now);
    }
    return true;
}

static void on_removal(void *watcher, struct tracee *t)
{
    close_account(watcher, t, true);
}

static uint32_t random_below(struct watcher *w, uint32_t limit)
{
    return hash_pair(w->seed++, 1) % limit;
}

static bool is_dormant(const struct tracee *t, uint64_t now)
{
    const struct thread_watch *watch = &t->watch;
    return watch->is_open ? watch->account.last.is_blocked && watch->began + DORMANT_AFTER < now
                          : t->state.has_ended || t->state.is_of_kernel;
}

static void note_briskness(struct watcher *w, struct tracee *t, uint64_t arrivals)
{
    struct thread_watch *watch = &t->watch;
    watch->briskness += ((double)arrivals - watch->briskness) / (double)LOOKS_IN_THE_COST;
    struct brisk_thread next = {t->tid, watch->briskness};
    for (size_t i = 0; i < COUNT_OF(w->brisk); i++) {
        struct brisk_thread earlier = w->brisk[i];
        if (next.briskness > MAX(earlier.briskness, LEAST_BRISKNESS)) {
            w->brisk[i] = next;
            next = earlier;
        }
    }
}

static void visit(struct watcher *w, struct tracee *t, bool is_rare_look, bool is_last_look)
{
    uint64_t before = t->watch.account.last.counts.arrivals;
    if (look_at(w, t, is_rare_look, is_last_look)) {
        uint64_t after = t->watch.account.last.counts.arrivals;
        t->watch.look = w->looks;
        note_briskness(w, t, before && after > before ? after - before : 0);
        return;
    }
    if (errno == EMFILE || errno == ENFILE)
        warning(w->warnings, "some threads are not recorded; raise `ulimit -Hn`");
    if (!t->is_held)
        tracees_remove(w->tracees, t);
}

/* A brief wait may end while the watcher has the processor that its thread needs to reach the next.
 * So the threads that wait most often come first. */
static void look_at_brisk(struct watcher *w, bool is_last_look)
{
    struct brisk_thread known[COUNT_OF(w->brisk)];
    memcpy(known, w->brisk, sizeof known);
    memset(w->brisk, 0, sizeof w->brisk);
    for (size_t i = 0; i < COUNT_OF(known) && known[i].tid; i++)
        if (w->tracees->threads[known[i].tid])
            visit(w, w->tracees->threads[known[i].tid], false, is_last_look);
}

static void look_at_all(struct watcher *w, bool is_last_look)
{
    w->looks++;
    look_at_brisk(w, is_last_look);
    uint64_t now = clock_now();
    uint32_t stride =
        is_last_look ? 1
                     : (uint32_t)MAX(w->dormant_count / DORMANT_IN_A_LOOK, (size_t)LEAST_STRIDE);
    uint32_t turn = random_below(w, stride);
    w->dormant_count = 0;
    births_find(w->births, w->tracees, now);
    for (struct tracee *t = TAILQ_FIRST(&w->tracees->list), *next; t; t = next) {
        next = TAILQ_NEXT(t, link);
        bool sleeps = is_dormant(t, now);
        w->dormant_count += sleeps;
        if (t->watch.look != w->looks && (!sleeps || ++turn % stride == 0))
            visit(w, t, sleeps && !is_last_look, is_last_look);
    }
    wakers_drain(&w->wakers);
    w->last_look = now;
}

/* Only with exponential periods is the time until the next look the same after every kind of wait,
 * however much work follows it. The accounts rely on that. */
static void set_timer(struct watcher *w)
{
    double mean = MAX(w->cost / w->share, (double)w->least_period);
    double chance = ((double)random_below(w, UINT32_MAX) + 1) / UINT32_MAX;
    w->due = clock_now() + (uint64_t)(-log(chance) * mean);
}

void watcher_look(struct watcher *w)
{
    if (clock_now() - w->due > NOTABLE_LATENESS && w->skipped < MOST_SKIPPED) {
        w->skipped++;
        w->due = clock_now() + NOTABLE_LATENESS + random_below(w, NOTABLE_LATENESS);
        return;
    }
    uint64_t start = pace_work_clock();
    w->skipped = 0;
    look_at_all(w, false);
    double cost = (double)(pace_work_clock() - start + COST_OF_WAKING);
    /* One dear look, as when many threads start, must not blind the watcher for long. */
    cost = MIN(cost, 2 * w->cost + (double)COST_OF_WAKING);
    w->cost += (cost - w->cost) / (double)LOOKS_IN_THE_COST;
    set_timer(w);
}

void watcher_open(struct watcher *w, const struct record_options *options, struct tracees *tracees,
                  struct births *births, struct program_judge *judge, const whet_warnings *warnings)
{
    cpu_set_t allowed = {0};
    sched_getaffinity(0, sizeof allowed, &allowed);
    bool copies_all = options->is_copy_default || options->stack_copy == RECORD_MAX_COPY;
    *w = (struct watcher){
        .tracees = tracees,
        .births = births,
        .judge = judge,
        .warnings = warnings,
        .stack_limit = copies_all ? STACK_DEEPEST : options->stack_copy,
        .least_period = 1000000000 / record_frequency(options),
        .share = MIN(SHARE_OF_EACH_PROCESSOR * MAX(CPU_COUNT(&allowed), 2), MOST_SHARE),
        .last_look = clock_now(),
        .seed = clock_now()};
    if (options->call_graph == RECORD_CALL_GRAPH_NONE)
        w->stack_limit = 0;
    tracees->on_removal = on_removal;
    tracees->context = w;
    wakers_open(&w->wakers, tracees);
    look_at_all(w, false);
    set_timer(w);
}

void watcher_finish(struct watcher *w)
{
    look_at_all(w, true);
    struct tracee *t;
    TAILQ_FOREACH(t, &w->tracees->list, link)
    {
        close_account(w, t, false);
    }
}

void watcher_close(struct watcher *w)
{
    wakers_close(&w->wakers);
}
