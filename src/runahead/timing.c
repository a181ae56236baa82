/* SPDX-License-Identifier: MIT
 * The model's caches. */
#include "runahead/timing.h"

#include <stddef.h>
#include <string.h>

enum {
    /* What a line's first use in a burst costs, beyond a load. */
    RECENT_LINE = 4 * TIMING_CYCLE,
    PREFETCHED_LINE = 12 * TIMING_CYCLE,
    MISSED_LINE = 100 * TIMING_CYCLE,
    RECENT_BURSTS = 64, /* A line that one of these happened to touch is in constant use. */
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
    uint32_t latency = line->tag == tag && (uint16_t)(t->burst - line->burst) < RECENT_BURSTS
                           ? RECENT_LINE
                       : timing_has_touched(t, address - 64) || timing_has_touched(t, address + 64)
                           ? PREFETCHED_LINE
                           : MISSED_LINE;
    *line = (struct timing_line){tag, (uint16_t)t->burst, time + latency};
    return line->ready;
}
