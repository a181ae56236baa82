/* SPDX-License-Identifier: MIT
 * Follows each thread through the scheduler's tracepoints. A sample of sched_switch has the stack
 * of the thread that leaves, and names the one that arrives. A record of a switch also tells of an
 * arrival. Without sched_waking, a wait lasts until the thread runs again. */
#include "formats/wall/wall.h"

#define RUNNING_FRAME "[running]"

/* From the kernel's include/linux/sched.h and include/linux/trace_events.h. */
enum {
    STATES_OF_SLEEP = 0xff,
    STATES_OF_EXIT = 0x30,
    FLAGS_OF_INTERRUPTS = 0x18,
    OFFSET_OF_FLAGS = 2,
};

/* Fields have the ids of the machine's first PID namespace, and samples those of perf's. */
struct wall_alias {
    uint32_t in_fields, tid;
};

static uint64_t field(const struct wall_import *w, size_t offset, unsigned size)
{
    struct cursor c = cursor_open_at(w->record->sample.raw, offset, w->sums->metadata.events.swap);
    return cursor_uint(&c, size);
}

static struct wall_alias *find_alias(const struct wall_import *w, uint32_t in_fields)
{
    struct table_probe p = table_find(&w->alias_index, hash_pair(in_fields, 0));
    for (uint32_t id; table_next(&p, &id);)
        if (w->aliases.data[id].in_fields == in_fields)
            return &w->aliases.data[id];
    return NULL;
}

static bool note_alias(struct wall_import *w, struct wall_alias alias, whet_error *err)
{
    struct wall_alias *known = find_alias(w, alias.in_fields);
    uint32_t id;
    if (known)
        *known = alias;
    return known || table_append(&w->alias_index, hash_pair(alias.in_fields, 0), &w->aliases, &id,
                                 err, alias);
}

/* A clock's samples tell more of the time that a thread runs, if there are any. */
static bool change_state(struct wall_import *w, struct wall_thread *thread,
                         enum thread_state_kind state, uint64_t time, whet_error *err)
{
    struct profile *profile = w->sums->profile;
    struct wall_span past = thread->present;
    uint32_t location;
    past.length = time - MIN(time, past.start);
    thread->present.state = state;
    thread->present.start = time;
    if (past.state != THREAD_RUNNING)
        return !past.start || wall_add(w, past, err);
    return !past.start || w->clock ||
           (profile_intern_name(profile, bytes_of(RUNNING_FRAME), &location, err) &&
            profile_intern_stack(profile, 0, location, &past.stack, err) && wall_add(w, past, err));
}

static bool arrive(struct wall_import *w, uint32_t tid, whet_error *err)
{
    struct wall_thread *thread = wall_thread(w, tid, err);
    return thread && (!thread->present.start || thread->present.state == THREAD_RUNNING ||
                      change_state(w, thread, THREAD_RUNNING, w->record->time, err));
}

static bool leave(struct wall_import *w, struct wall_span span, whet_error *err)
{
    const struct perf_sched_fields *fields = &w->sums->metadata.sched;
    uint64_t state = field(w, fields->prev_state, fields->state_size);
    struct wall_alias alias = {.in_fields = (uint32_t)field(w, fields->prev_pid, 4),
                               .tid = w->record->tid};
    struct wall_thread *thread = wall_thread(w, alias.tid, err);
    if (!thread || !note_alias(w, alias, err))
        return false;
    if (thread->present.start && thread->present.state != THREAD_RUNNING) {
        w->unended_waits++;
        thread->present.start = 0;
    }
    thread->present.labels = span.labels;
    if (!change_state(w, thread, THREAD_RUNNING, w->record->time, err))
        return false;
    span.state = state & STATES_OF_SLEEP ? THREAD_BLOCKED : THREAD_RUNNABLE;
    span.start = state & STATES_OF_EXIT ? 0 : w->record->time;
    thread->present = span;
    w->waits++;
    return true;
}

static bool wake(struct wall_import *w, uint32_t tid, struct wall_span by, whet_error *err)
{
    struct wall_thread *thread = wall_thread(w, tid, err);
    if (!thread || thread->present.state != THREAD_BLOCKED || !thread->present.start)
        return thread != NULL;
    w->wakeups++;
    thread->present.waker = (struct wall_waker){.stack = by.stack, .labels = by.labels};
    return (!(field(w, OFFSET_OF_FLAGS, 1) & FLAGS_OF_INTERRUPTS) || !w->options->wakers ||
            wall_name_waker(w, PROFILE_INTERRUPT, (whet_bytes){0}, &thread->present.waker, err)) &&
           change_state(w, thread, THREAD_RUNNABLE, w->record->time, err);
}

static bool is_thread(uint32_t tid)
{
    return tid && tid != STREAM_NOBODY;
}

bool switches_take_sample(struct wall_import *w, const struct stream_record *record,
                          struct wall_span span, whet_error *err)
{
    const struct perf_sched_fields *fields = &w->sums->metadata.sched;
    bool is_switch = record->event + 1 == w->switches;
    if (!is_switch && record->event + 1 != w->wakings)
        return true;
    if (is_switch && is_thread(record->tid) && !leave(w, span, err))
        return false;
    const struct wall_alias *other =
        find_alias(w, (uint32_t)field(w, is_switch ? fields->next_pid : fields->woken_pid, 4));
    return !other || (is_switch ? arrive(w, other->tid, err) : wake(w, other->tid, span, err));
}

bool switches_take_change(struct wall_import *w, const struct stream_record *record,
                          whet_error *err)
{
    if (record->kind == STREAM_SWITCH && !record->context_switch.is_out)
        return !is_thread(record->tid) || arrive(w, record->tid, err);
    if (record->kind != STREAM_EXIT)
        return true;
    struct wall_thread *thread = wall_thread(w, record->tid, err);
    if (!thread || (thread->present.state == THREAD_RUNNING &&
                    !change_state(w, thread, THREAD_RUNNING, record->time, err)))
        return false;
    w->unended_waits += thread->present.start && thread->present.state != THREAD_RUNNING;
    thread->present.start = 0;
    return true;
}

bool switches_finish(struct wall_import *w, const char *name, whet_error *err)
{
    double unended = percent_of(w->unended_waits, w->waits);
    w->sums->has_wall = w->waits && unended < 10;
    if (unended >= 1)
        warning(w->options->warnings,
                "%s: it does not say when %.0f%% of its waits ended, so %s; give perf record "
                "--switch-events or -a",
                name, unended,
                w->sums->has_wall ? "those are left out" : "it has no wall-clock time");
    for (size_t i = 0; i < w->threads.count; i++)
        if (!change_state(w, &w->threads.data[i], THREAD_RUNNING, w->sums->last_time, err))
            return false;
    return true;
}
