/* SPDX-License-Identifier: MIT
 * Keeps two stacks for each thread: of its latest wait, and of its latest sample of the clock. Time
 * in which it was blocked, or woken but not yet running, goes to the first. Time in which it was
 * preempted goes to the second, since a thread is preempted where it runs. */
#include "record/ledger.h"

#include "os/system.h"
#include "perf/data/waits.h"

enum {
    REMEMBERED_STACKS = 16,
    SAMPLES_IN_A_CORRECTION = 8,
    LEAST_KERNEL_TIME = 2000000, /* In nanoseconds. Less may be just what lies between samples. */
    MOST_OVERSAMPLED = 20000000,
};

struct kept_stack {
    VEC(struct stream_frame) frames;
    bool is_whole;
};

struct ledger_thread {
    struct kept_stack waiting, running;
    struct stream_wait wait;
    uint64_t wait_seen;
    uint32_t sure_stacks[REMEMBERED_STACKS]; /* Hashes of stacks that stood still for their copy. */
    unsigned sure_count;
    bool has_wait;
    uint32_t pid, tid;
    uint64_t cgroup;
    uint64_t unpaid_since; /* While it is in its wait, the end of what has been charged; else 0. */
    uint64_t prepaid;      /* Blocked time that was sent ahead of its charge. */
    uint64_t unplaced;     /* Runnable time from before the first sample of the clock. */
    int64_t unsampled;     /* Running time that no sample stands for. */
};

static struct ledger_thread *look_up(const struct ledger *l, uint32_t tid)
{
    uint32_t place = l->places && tid < SYSTEM_PID_LIMIT ? l->places[tid] : 0;
    return place ? &l->threads.data[place - 1] : NULL;
}

/* `tid` is below SYSTEM_PID_LIMIT. */
static struct ledger_thread *find(struct ledger *l, uint32_t tid, whet_error *err)
{
    if (!l->places && !(l->places = heap_new(uint32_t, SYSTEM_PID_LIMIT, err)))
        return NULL;
    if (!l->places[tid] && l->unused.count)
        l->places[tid] = l->unused.data[--l->unused.count];
    if (!l->places[tid] && vec_push(&l->threads, err, (struct ledger_thread){0}))
        l->places[tid] = (uint32_t)l->threads.count;
    return look_up(l, tid);
}

static void clear(struct ledger_thread *thread)
{
    vec_free(&thread->waiting.frames);
    vec_free(&thread->running.frames);
    *thread = (struct ledger_thread){0};
}

static bool forget(struct ledger *l, uint32_t tid, whet_error *err)
{
    uint32_t place = l->places[tid];
    clear(&l->threads.data[place - 1]);
    l->places[tid] = 0;
    return vec_push(&l->unused, err, place);
}

static bool keep(struct kept_stack *kept, const struct stream_record *record, whet_error *err)
{
    const struct stream_sample *sample = &record->sample;
    kept->frames.count = 0;
    kept->is_whole = !sample->is_truncated;
    if (!sample->depth && sample->ip && record->mode == STREAM_MODE_USER)
        return vec_push(&kept->frames, err, stream_sampled_frame(record));
    for (size_t i = 0; i < sample->depth; i++)
        if ((sample->frames[i].kind == STREAM_FRAME_NATIVE ||
             sample->frames[i].kind == STREAM_FRAME_SOURCE) &&
            !vec_push(&kept->frames, err, sample->frames[i]))
            return false;
    return true;
}

static bool send(const struct ledger *l, const struct stream_record *about, enum stream_role role,
                 const struct kept_stack *stack, struct stream_wait wait, uint64_t period,
                 whet_error *err)
{
    uint8_t raw[PERF_WAIT_SIZE];
    struct stream_record record = *about;
    size_t depth = stack ? stack->frames.count : 0;
    record.event = l->first_event + role - STREAM_ROLE_BLOCKED;
    record.sample = (struct stream_sample){.ip = depth ? stack->frames.data->address : 0,
                                           .period = period,
                                           .cgroup = about->sample.cgroup,
                                           .frames = depth ? stack->frames.data : NULL,
                                           .depth = depth,
                                           .is_truncated = stack && (!depth || !stack->is_whole),
                                           .raw = perf_wait_encode(&wait, raw)};
    return !period || stream_send(l->sink, &record, err);
}

/* A copy from a thread that ran meanwhile may mix two stacks. It counts only if the very same stack
 * has been seen in a copy that was sure. */
static void judge_stack(struct ledger_thread *thread, bool has_moved)
{
    struct kept_stack *stack = &thread->waiting;
    uint32_t hash = 0;
    for (size_t i = 0; i < stack->frames.count; i++)
        hash = hash_pair(stack->frames.data[i].address, hash);
    for (size_t i = 0; i < MIN(thread->sure_count, (unsigned)REMEMBERED_STACKS); i++)
        if (thread->sure_stacks[i] == hash)
            return;
    if (has_moved) {
        stack->frames.count = MIN(stack->frames.count, (size_t)1);
        stack->is_whole = false;
    } else {
        thread->sure_stacks[thread->sure_count++ % REMEMBERED_STACKS] = hash;
    }
}

static bool take_wait(struct ledger_thread *thread, const struct stream_record *record,
                      const struct wait_note *note, whet_error *err)
{
    thread->wait = note->wait;
    thread->wait_seen = record->time;
    thread->has_wait = true;
    thread->unpaid_since = record->time;
    if (!keep(&thread->waiting, record, err))
        return false;
    judge_stack(thread, note->has_moved);
    return true;
}

static bool take_end(const struct ledger *l, const struct stream_record *record,
                     const struct wait_note *note, whet_error *err)
{
    const struct ledger_thread *waiter = look_up(l, note->wait.waiter);
    if (!waiter || !waiter->has_wait || waiter->wait.serial != note->wait.serial)
        return true;
    struct kept_stack stack = {0};
    struct stream_wait wait = note->wait;
    wait.object = waiter->wait.object;
    uint64_t lasted = record->time - MIN(record->time, waiter->wait_seen) + 1;
    bool ok =
        keep(&stack, record, err) &&
        send(l, record, STREAM_ROLE_WAKEUP, record->sample.ip ? &stack : NULL, wait, lasted, err);
    vec_free(&stack.frames);
    return ok;
}

static bool take_charges(struct ledger *l, struct ledger_thread *thread,
                         const struct stream_record *record, const struct wait_note *note,
                         whet_error *err)
{
    struct wait_charges due = note->charges;
    struct stream_wait wait = thread->wait;
    bool is_last = note->kind == WAIT_CLOSED;
    uint64_t prepaid = MIN(thread->prepaid, due.blocked);
    due.blocked -= prepaid;
    due.since += prepaid;
    thread->prepaid = 0;
    thread->unpaid_since = note->is_blocked ? record->time : 0;
    thread->unplaced += due.preempted + (thread->has_wait ? 0 : due.woken);
    due.woken = thread->has_wait ? due.woken : 0;
    wait.lag = due.blocked ? record->time - MIN(record->time, due.since + due.blocked) : 0;
    if (!send(l, record, STREAM_ROLE_BLOCKED, &thread->waiting, wait, due.blocked, err))
        return false;
    wait.lag -= MIN(wait.lag, due.woken);
    if (!send(l, record, STREAM_ROLE_RUNNABLE, &thread->waiting, wait, due.woken, err))
        return false;
    if (thread->running.frames.count || is_last) {
        if (!send(l, record, STREAM_ROLE_RUNNABLE, &thread->running, (struct stream_wait){0},
                  thread->unplaced, err))
            return false;
        thread->unplaced = 0;
    }
    thread->unsampled = MAX(thread->unsampled + (int64_t)due.ran, -MOST_OVERSAMPLED);
    if (!l->has_rough_periods && thread->unsampled >= LEAST_KERNEL_TIME) {
        uint64_t time = (uint64_t)thread->unsampled - LEAST_KERNEL_TIME / 4;
        thread->unsampled -= (int64_t)time;
        if (!send(l, record, STREAM_ROLE_KERNEL, NULL, (struct stream_wait){0}, time, err))
            return false;
    }
    return !is_last || forget(l, record->tid, err);
}

static bool take_note(struct ledger *l, const struct stream_record *record, whet_error *err)
{
    struct wait_note note;
    memcpy(&note, record->sample.raw.data, sizeof note);
    if (note.kind == WAIT_ENDED)
        return take_end(l, record, &note, err);
    struct ledger_thread *thread = find(l, record->tid, err);
    if (!thread)
        return false;
    thread->pid = record->pid;
    thread->tid = record->tid;
    thread->cgroup = record->sample.cgroup;
    return (note.kind == WAIT_SEEN ? take_wait(thread, record, &note, err)
                                   : take_charges(l, thread, record, &note, err));
}

/* An exec ends the waits of all the process's threads, but their charges come only after it, when
 * their stacks would mean something else. */
static bool settle_before_exec(struct ledger *l, const struct stream_record *exec, whet_error *err)
{
    for (struct ledger_thread *t = l->threads.data; t < l->threads.data + l->threads.count; t++) {
        if (t->pid != exec->pid)
            continue;
        struct stream_record about = {.kind = STREAM_SAMPLE,
                                      .mode = STREAM_MODE_USER,
                                      .pid = t->pid,
                                      .tid = t->tid,
                                      .cpu = STREAM_NOBODY,
                                      .time = exec->time - 1,
                                      .sample.cgroup = t->cgroup};
        uint64_t unpaid = t->unpaid_since ? about.time - MIN(about.time, t->unpaid_since) : 0;
        if (!send(l, &about, STREAM_ROLE_BLOCKED, &t->waiting, t->wait, unpaid, err))
            return false;
        t->prepaid += unpaid;
        t->unpaid_since = t->waiting.frames.count = t->running.frames.count = 0;
        t->wait = (struct stream_wait){0};
    }
    return true;
}

/* Moves a period a little towards the time that is left to stand for. */
static uint64_t corrected(uint64_t period, int64_t unsampled)
{
    int64_t step = (unsampled - (int64_t)period) / SAMPLES_IN_A_CORRECTION;
    return (uint64_t)MAX((int64_t)period + step, (int64_t)period / 2);
}

bool ledger_take(void *ledger, struct stream_record *record, whet_error *err)
{
    struct ledger *l = ledger;
    if (record->kind == STREAM_SAMPLE && record->event == l->first_event)
        return take_note(l, record, err);
    struct ledger_thread *thread = look_up(l, record->tid);
    if (record->kind == STREAM_NAME && record->name.is_exec && !settle_before_exec(l, record, err))
        return false;
    if (thread && record->kind == STREAM_SAMPLE) {
        if (l->has_rough_periods)
            record->sample.period = corrected(record->sample.period, thread->unsampled);
        thread->unsampled -= (int64_t)record->sample.period;
        if (!keep(&thread->running, record, err))
            return false;
    }
    return stream_send(l->sink, record, err);
}

void ledger_free(struct ledger *l)
{
    for (size_t i = 0; i < l->threads.count; i++)
        clear(&l->threads.data[i]);
    vec_free(&l->threads);
    vec_free(&l->unused);
    free(l->places);
}
