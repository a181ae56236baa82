/* SPDX-License-Identifier: MIT
 * Pairs the start of each pause with its end, and estimates the samples that it cost. */
#include "stream/throttling.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/setting.h"

enum {
    /* The longest timer tick, at HZ=100. A pause is only longer if its thread slept meanwhile. */
    LONGEST_PAUSE = 10000000,
};

/* One event in one thread or on one processor. */
struct throttled {
    uint64_t since;
    bool is_paused;
};

/* In samples a nanosecond; 0 if the rate depends on the program. */
static double rate_of(const struct stream_event *event)
{
    if (event->frequency)
        return (double)event->frequency / 1e9;
    return event->is_clock && event->period ? 1 / (double)event->period : 0;
}

bool throttling_note_pause(struct throttling *t, const struct stream_event *event,
                           struct stream_throttle throttle, whet_error *err)
{
    whet_bytes id = {.data = (const uint8_t *)&throttle.id, .size = sizeof throttle.id};
    uint32_t number;
    if (!strings_intern(&t->ids, id, &number, err) || !vec_extend(&t->events, number + 1, err))
        return false;
    struct throttled *pause = &t->events.data[number];
    uint64_t time = throttle.time;
    bool starts = !throttle.is_end;
    if (!starts && pause->is_paused && time > pause->since) {
        uint64_t length = MIN(time - pause->since, (uint64_t)LONGEST_PAUSE);
        double rate = rate_of(event);
        t->nanoseconds += length;
        t->missed += rate * (double)length;
        t->has_unknown_rate |= !(rate > 0);
    }
    t->pauses += starts;
    pause->is_paused = starts;
    pause->since = time;
    return true;
}

void throttling_warn(const struct throttling *t, const char *name, const whet_warnings *warnings)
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

void throttling_free(struct throttling *t)
{
    vec_free(&t->events);
    strings_free(&t->ids);
}
