/* SPDX-License-Identifier: MIT
 * Pairs PERF_RECORD_THROTTLE with PERF_RECORD_UNTHROTTLE (perf_event_open(2)). */
#include "stream/throttling.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/setting.h"
#include "perf/data/event_names.h"

enum {
    /* The longest tick, at HZ=100. A longer pause is of a thread that slept meanwhile. */
    LONGEST_PAUSE = 10000000,
};

/* Of one event in one thread or on one processor. */
struct perf_pause {
    uint64_t stream, since;
    bool is_paused;
};

static struct perf_pause *find_stream(struct perf_throttling *t, uint64_t stream, whet_error *err)
{
    uint32_t index, hash = hash_pair(stream, 0);
    for (struct table_probe p = table_find(&t->stream_index, hash); table_next(&p, &index);)
        if (t->streams.data[index].stream == stream)
            return &t->streams.data[index];
    size_t added = t->streams.count;
    if (!vec_push(&t->streams, err, (struct perf_pause){.stream = stream}) ||
        !table_add(&t->stream_index, hash, added, err))
        return NULL;
    return &t->streams.data[added];
}

/* Samples a nanosecond; 0 if that depends on the program. */
static double rate_of(const struct perf_event_attr *attr)
{
    if (attr->freq)
        return (double)attr->sample_freq / 1e9;
    return perf_event_is_clock(attr) && attr->sample_period ? 1 / (double)attr->sample_period : 0;
}

bool perf_throttling_note_change(struct perf_throttling *t, const struct perf_events *events,
                                 const struct perf_record *record, whet_error *err)
{
    struct perf_pause *pause = find_stream(t, record->throttle.stream, err);
    if (!pause)
        return false;
    uint64_t time = record->throttle.time;
    bool starts = record->type == PERF_RECORD_THROTTLE;
    if (!starts && pause->is_paused && time > pause->since) {
        uint64_t length = MIN(time - pause->since, (uint64_t)LONGEST_PAUSE);
        double rate = rate_of(&events->list.data[record->event].attr);
        t->nanoseconds += length;
        t->missed += rate * (double)length;
        t->has_unknown_rate |= !(rate > 0);
    }
    t->pauses += starts;
    pause->is_paused = starts;
    pause->since = time;
    return true;
}

void perf_throttling_warn(const struct perf_throttling *t, const char *name,
                          const whet_warnings *warnings)
{
    if (t->pauses == 0)
        return;
    char length[48] = "", share[64] = "";
    if (t->nanoseconds)
        snprintf(length, sizeof length, ", for %.1f ms in all", (double)t->nanoseconds / 1e6);
    if (t->nanoseconds && !t->has_unknown_rate)
        snprintf(share, sizeof share, ", which cost about %.1f%% of the samples",
                 100 * t->missed / (t->missed + (double)t->samples));
    warning(warnings,
            "%s: the kernel throttled sampling %" PRIu64 " time%s%s%s; the code that ran then "
            "counts too little. Record with a lower %s or a higher %s, or raise "
            "kernel.perf_event_max_sample_rate",
            name, t->pauses, t->pauses == 1 ? "" : "s", length, share, setting("frequency"),
            setting("period"));
}

void perf_throttling_free(struct perf_throttling *t)
{
    vec_free(&t->streams);
    table_free(&t->stream_index);
}
