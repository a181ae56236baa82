/* SPDX-License-Identifier: MIT
 * Disables one clock of each pair, and enables the other. */
#include "record/sources/events/turns.h"

#include <sys/ioctl.h>

#include "base/clock.h"

enum {
    SHORTEST_TURN = 15000000, /* In nanoseconds. */
    TURN_TO_CHANGE = 300,     /* A turn lasts this many times as long as the change before it. */
    LONGEST_TURN = 1000000000,
    /* A change visits each thread. A recorder that competes with many threads could be held up
     * halfway, and leave some of them with both clocks or neither. */
    MOST_THREADS = 64,
};

double turns_swing(double chance)
{
    return 0.03 + 0.06 * chance;
}

void turns_take(struct turns *turns, const struct attachment *attachment, size_t threads,
                double chance)
{
    uint64_t start = clock_now();
    if (start < turns->end || threads > MOST_THREADS)
        return;
    /* Between the two calls, a thread has both clocks or neither. Each happens half of the time. */
    bool enables_first = chance < 0.5;
    turns->is_second = turns->end && !turns->is_second;
    const struct open_event *handles = attachment->handles.data;
    for (size_t i = 0; turns->end && i < attachment->handles.count; i++) {
        if (handles[i].role != ROLE_FIRST_TURN)
            continue;
        int next = handles[i + turns->is_second].fd, last = handles[i + !turns->is_second].fd;
        if (enables_first)
            ioctl(next, PERF_EVENT_IOC_ENABLE, 0);
        ioctl(last, PERF_EVENT_IOC_DISABLE, 0);
        if (!enables_first)
            ioctl(next, PERF_EVENT_IOC_ENABLE, 0);
    }
    uint64_t now = clock_now(), least = MIN((now - start) * TURN_TO_CHANGE, (uint64_t)LONGEST_TURN);
    least = MAX(least, turns->shortest);
    turns->end = now + (uint64_t)((double)MAX(least, (uint64_t)SHORTEST_TURN) * (1 + 2 * chance));
}
