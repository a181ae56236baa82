/* SPDX-License-Identifier: MIT
 * Reads the events that whet's recorder adds for wall-clock time (perf/data/waits.h). A long wait
 * is many samples, and its wakeup may come before the last of them or after any. */
#include "formats/wall/wall.h"
#include "perf/data/waits.h"

#define KERNEL_FRAME "[kernel]"

static bool release(struct wall_import *w, struct wall_thread *thread, whet_error *err)
{
    for (size_t i = 0; i < thread->waiting.count; i++) {
        thread->waiting.data[i].waker = thread->waker;
        if (!wall_add(w, thread->waiting.data[i], err))
            return false;
    }
    thread->waiting.count = 0;
    return true;
}

/* Spans of the thread's earlier wait will get no waker now. */
static bool enter_wait(struct wall_import *w, struct wall_thread *thread, uint16_t serial,
                       whet_error *err)
{
    if (thread->serial == serial)
        return true;
    bool ok = release(w, thread, err);
    thread->serial = serial;
    thread->waker = (struct wall_waker){0};
    return ok;
}

/* In a queue for a lock, each thread is woken by the one before it. If that one had itself waited
 * there for most of this wait, the blame goes to whoever held it up. */
static bool take_wakeup(struct wall_import *w, const struct stream_record *record,
                        const struct stream_wait *wait, struct wall_span span, whet_error *err)
{
    struct wall_waker waker = {.stack = span.stack, .labels = span.labels};
    uint64_t released = record->time;
    struct wall_thread *thread = wall_thread(w, record->tid, err);
    bool ok = thread != NULL;
    if (ok && wait->waker == STREAM_WAKER_INTERRUPT) {
        ok = wall_name_waker(w, PROFILE_INTERRUPT, (whet_bytes){0}, &waker, err);
    } else if (ok && wait->waker) {
        ok = wall_name_waker(w, PROFILE_UNRECORDED, bytes_of(wait->name), &waker, err);
    } else if (ok && wait->object && thread->object == wait->object && thread->waker.stack &&
               record->time - thread->released < span.length / 2) {
        waker = thread->waker;
        released = thread->released;
    } else if (ok) {
        ok = wall_add_call(w, span.call, &waker.stack, err);
    }
    if (!ok || !(thread = wall_thread(w, wait->waiter, err)) ||
        !enter_wait(w, thread, wait->serial, err))
        return false;
    thread->waker = waker;
    thread->object = wait->object;
    thread->released = released;
    return release(w, thread, err);
}

bool own_take_sample(struct wall_import *w, const struct stream_record *record,
                     struct wall_span span, whet_error *err)
{
    struct profile *profile = w->sums->profile;
    const struct perf_events *events = &w->sums->metadata.events;
    enum stream_role role = events->header.events.data[record->event].role;
    struct stream_wait wait = perf_wait_decode(record->sample.raw, events->swap);
    w->wakeups += role == STREAM_ROLE_WAKEUP;
    if (!role)
        return true;
    if (!strings_intern(&profile->strings, bytes_of(wait.name), &span.call, err))
        return false;
    if (role == STREAM_ROLE_WAKEUP)
        return take_wakeup(w, record, &wait, span, err);
    uint64_t before = saturating_add(wait.lag, span.length);
    span.start = record->time > before ? record->time - before : 1;
    if (role == STREAM_ROLE_KERNEL) {
        uint32_t location;
        return profile_intern_name(profile, bytes_of(KERNEL_FRAME), &location, err) &&
               profile_intern_stack(profile, 0, location, &span.stack, err) &&
               wall_add(w, span, err);
    }
    span.state = role == STREAM_ROLE_BLOCKED ? THREAD_BLOCKED : THREAD_RUNNABLE;
    if (span.state != THREAD_BLOCKED || !w->options->wakers)
        return wall_add(w, span, err);
    struct wall_thread *thread = wall_thread(w, record->tid, err);
    return thread && enter_wait(w, thread, wait.serial, err) &&
           vec_push(&thread->waiting, err, span) &&
           (!thread->waker.stack || release(w, thread, err));
}

bool own_finish(struct wall_import *w, whet_error *err)
{
    for (size_t i = 0; i < w->threads.count; i++)
        if (!release(w, &w->threads.data[i], err))
            return false;
    return true;
}
