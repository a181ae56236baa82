/* SPDX-License-Identifier: MIT
 * The timing model's data cache. */
#include "runahead/timing.h"

#include <stddef.h>
#include <string.h>

enum {
    /* The latency that a burst's first use of a cache line adds to a load. */
    RECENT_LINE = 4 * TIMING_CYCLE,
    PREFETCHED_LINE = 12 * TIMING_CYCLE,
    MISSED_LINE = 80 * TIMING_CYCLE,
    RECENT_BURSTS = 64, /* A line touched in this many recent bursts is taken to be cached. */
};

void timing_start(struct timing *t)
{
    memset(t, 0, offsetof(struct timing, burst));
    t->burst++;
}

uint32_t timing_fetch_line(struct timing *t, uint64_t address, uint32_t time)
{
    struct timing_line *line = timing_line_of(t, address);
    uint32_t key = timing_key(t, address), latency = MISSED_LINE;
    if (line->key >> 16 == key >> 16 && (uint16_t)(key - line->key) < RECENT_BURSTS)
        latency = RECENT_LINE;
    else if (timing_has_touched(t, address - 64) || timing_has_touched(t, address + 64))
        latency = PREFETCHED_LINE;
    *line = (struct timing_line){.key = key, .ready = time + latency};
    return line->ready;
}
