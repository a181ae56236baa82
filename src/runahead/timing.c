/* SPDX-License-Identifier: MIT
 * The timing model's data cache. */
#include "runahead/timing.h"

#include <stddef.h>
#include <string.h>

enum {
    /* The latency that a burst's first use of a cache line adds to a load. */
    RECENT_LINE = 4 * TIMING_CYCLE,
    PREFETCHED_LINE = 12 * TIMING_CYCLE,
    MISSED_LINE = 100 * TIMING_CYCLE,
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
    uint16_t tag = timing_tag_of(address);
    uint32_t latency = MISSED_LINE;
    if (line->tag == tag && (uint16_t)(t->burst - line->burst) < RECENT_BURSTS)
        latency = RECENT_LINE;
    else if (timing_has_touched(t, address - 64) || timing_has_touched(t, address + 64))
        latency = PREFETCHED_LINE;
    *line = (struct timing_line){.tag = tag, .burst = (uint16_t)t->burst, .ready = time + latency};
    return line->ready;
}
