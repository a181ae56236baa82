/* SPDX-License-Identifier: MIT
 * Tells the kinds of recording apart, and gives each span of time its last frames and its labels.
 */
#include "formats/wall/wall.h"

#include "base/setting.h"
#include "perf/data/event_names.h"

static bool measures_time(const struct stream_event *event)
{
    return event->is_clock || (event->frequency && !event->lacks_periods &&
                               bytes_starts_with(bytes_of(event->name), "cycles"));
}

static bool is_named(const struct stream_event *event, const char *name)
{
    whet_bytes rest = bytes_of(event->name);
    return bytes_starts_with(rest, name) && strchr(":/", event->name[strlen(name)]);
}

bool wall_is_wanted(struct wall_import *w)
{
    const struct perf_metadata *metadata = &w->sums->metadata;
    const struct stream_header *header = &metadata->events.header;
    for (; w->known_events < header->events.count; w->known_events++) {
        const struct stream_event *event = &header->events.data[w->known_events];
        uint32_t number = (uint32_t)w->known_events + 1;
        bool has_fields =
            metadata->events.list.data[w->known_events].attr.sample_type & PERF_SAMPLE_RAW;
        if (event->role)
            w->source = WALL_FROM_WHET;
        else if (measures_time(event))
            w->clock = w->clock ?: number;
        else if (event->is_off_cpu)
            w->off_cpu = number;
        else if (is_named(event, "sched:sched_switch") && has_fields && metadata->sched.prev_pid)
            w->switches = number;
        else if ((is_named(event, "sched:sched_waking") || is_named(event, "sched:sched_wakeup")) &&
                 has_fields && metadata->sched.woken_pid)
            w->wakings = w->wakings ?: number;
        if (w->source != WALL_FROM_WHET)
            w->source = w->switches  ? WALL_FROM_SWITCHES
                        : w->off_cpu ? WALL_FROM_OFF_CPU
                                     : WALL_NONE;
    }
    return w->source != WALL_NONE;
}

struct wall_thread *wall_thread(struct wall_import *w, uint32_t tid, whet_error *err)
{
    uint32_t id, hash = hash_pair(tid, 0);
    for (struct table_probe p = table_find(&w->thread_index, hash); table_next(&p, &id);)
        if (w->threads.data[id].tid == tid)
            return &w->threads.data[id];
    bool ok = table_append(&w->thread_index, hash, &w->threads, &id, err,
                           (struct wall_thread){.tid = tid});
    return ok ? &w->threads.data[id] : NULL;
}

static bool add_frame(struct profile *profile, whet_bytes name, uint32_t *stack, whet_error *err)
{
    uint32_t location;
    return profile_intern_name(profile, name, &location, err) &&
           profile_intern_stack(profile, *stack, location, stack, err);
}

bool wall_add_call(struct wall_import *w, uint32_t call, uint32_t *stack, whet_error *err)
{
    struct profile *profile = w->sums->profile;
    whet_bytes name = profile_string(profile, call);
    struct listing frame = {0};
    if (!call)
        return true;
    listing_add(&frame, name.data[0] == '[' ? "%.*s" : PROFILE_CALL_PREFIX "%.*s]", BYTES(name));
    return add_frame(profile, bytes_of(frame.text), stack, err);
}

bool wall_name_waker(struct wall_import *w, const char *frame, whet_bytes thread,
                     struct wall_waker *out, whet_error *err)
{
    struct profile *profile = w->sums->profile;
    struct profile_task task = {0};
    *out = (struct wall_waker){0};
    if (!strings_intern(&profile->strings, thread, &task.thread, err))
        return false;
    task.process = task.thread;
    return profile_intern_task(profile, task, &out->labels, err) &&
           add_frame(profile, bytes_of(frame), &out->stack, err);
}

static bool add_label(struct profile *profile, const char *key, struct profile_label label,
                      uint32_t *labels, whet_error *err)
{
    return strings_intern(&profile->strings, bytes_of(key), &label.key, err) &&
           profile_add_label(profile, label, labels, err);
}

static bool describe(struct wall_import *w, struct wall_span *span, whet_error *err)
{
    struct profile *profile = w->sums->profile;
    struct profile_label state = {0},
                         waker = profile_waker_label(span->waker.stack, span->waker.labels);
    if (!strings_intern(&profile->strings, bytes_of(thread_state_names[span->state]), &state.text,
                        err) ||
        !add_label(profile, PROFILE_STATE_KEY, state, &span->labels, err))
        return false;
    if (span->state == THREAD_RUNNING)
        return true;
    bool is_blocked = span->state == THREAD_BLOCKED;
    return wall_add_call(w, span->call, &span->stack, err) &&
           add_frame(profile, bytes_of(is_blocked ? PROFILE_BLOCKED : PROFILE_RUNNABLE),
                     &span->stack, err) &&
           (!span->call ||
            add_label(profile, PROFILE_CALL_KEY, (struct profile_label){.text = span->call},
                      &span->labels, err)) &&
           (!is_blocked || !w->options->wakers || !span->waker.stack ||
            add_label(profile, PROFILE_WAKER_KEY, waker, &span->labels, err));
}

bool wall_add(struct wall_import *w, struct wall_span span, whet_error *err)
{
    if (!span.length || !perf_sums_clip(w->sums, &span.start, &span.length))
        return true;
    if (!describe(w, &span, err))
        return false;
    enum perf_sum last = span.state == THREAD_RUNNING ? PERF_SUM_CPU : PERF_SUM_WALL;
    for (enum perf_sum sum = PERF_SUM_WALL; sum <= last; sum++) {
        struct profile_sample sample = {.stack = span.stack,
                                        .labels = span.labels,
                                        .event = sum,
                                        .weight = span.length,
                                        .count = 1};
        struct import_sample seen = {.record = w->record, .sample = sample, .time = span.start};
        if (!perf_sums_add(w->sums, sample, span.start, err) ||
            (w->watcher && !w->watcher->see(w->watcher->context, &seen, err)))
            return false;
    }
    return true;
}

bool wall_take_sample(struct wall_import *w, const struct stream_record *record, uint32_t stack,
                      uint32_t labels, whet_error *err)
{
    const struct stream_event *event = &w->sums->metadata.events.header.events.data[record->event];
    struct wall_span span = {.length = record->sample.period, .stack = stack, .labels = labels};
    w->record = record;
    if (record->event + 1 == w->clock) {
        span.length = event->is_clock ? span.length : 1000000000 / event->frequency;
        span.start = record->time - MIN(record->time, span.length);
        return !record->pid || wall_add(w, span, err);
    }
    if (w->source == WALL_FROM_WHET)
        return own_take_sample(w, record, span, err);
    if (w->source == WALL_FROM_SWITCHES)
        return switches_take_sample(w, record, span, err);
    span.state = THREAD_BLOCKED;
    if (perf_is_real_time(record->time))
        span.start = record->time - MIN(record->time, span.length);
    return record->event + 1 != w->off_cpu || wall_add(w, span, err);
}

bool wall_take_change(struct wall_import *w, const struct stream_record *record, whet_error *err)
{
    w->record = record;
    return w->source != WALL_FROM_SWITCHES || switches_take_change(w, record, err);
}

bool wall_finish(struct wall_import *w, const char *name, whet_error *err)
{
    struct stream_record end = {.cpu = STREAM_NOBODY};
    w->record = &end;
    w->sums->has_wall = wall_is_wanted(w);
    w->sums->has_only_wall = w->source == WALL_FROM_WHET;
    bool ok = w->source == WALL_FROM_WHET       ? own_finish(w, err)
              : w->source == WALL_FROM_SWITCHES ? switches_finish(w, name, err)
                                                : true;
    w->record = NULL;
    if (ok && w->options->wakers && !w->wakeups)
        return error_set(err, WHET_NOT_FOUND,
                         "%s: it does not say who ended any wait; that takes "
                         "%s as root",
                         name, setting("a recording of wall-clock time"));
    return ok;
}

void wall_free(struct wall_import *w)
{
    for (size_t i = 0; i < w->threads.count; i++)
        vec_free(&w->threads.data[i].waiting);
    vec_free(&w->threads);
    table_free(&w->thread_index);
    vec_free(&w->aliases);
    table_free(&w->alias_index);
}
