/* SPDX-License-Identifier: MIT
 * The attributes and raw data of the events of wall-clock time. */
#include "perf/data/waits.h"

#define TAG UINT64_C(0x77686574) /* "whet", in the upper half of config1. */

bool perf_waits_add_events(struct perf_events *events, whet_error *err)
{
    static const char *const names[] = {[STREAM_ROLE_BLOCKED] = "blocked",
                                        [STREAM_ROLE_RUNNABLE] = "runnable",
                                        [STREAM_ROLE_KERNEL] = "unsampled-kernel",
                                        [STREAM_ROLE_WAKEUP] = "wakeup"};
    const struct perf_event_attr clock = events->list.data[0].attr;
    for (enum stream_role role = STREAM_ROLE_BLOCKED; role < COUNT_OF(names); role++) {
        struct perf_event_attr attr = {
            .type = PERF_TYPE_SOFTWARE,
            .size = sizeof attr,
            .config = PERF_COUNT_SW_CONTEXT_SWITCHES,
            .config1 = TAG << 32 | role,
            .sample_period = 1,
            .sample_type = PERF_SAMPLE_PERIOD | PERF_SAMPLE_RAW |
                           (clock.sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_CGROUP)),
            .sample_stack_user = clock.sample_stack_user,
            .exclude_kernel = 1,
            .use_clockid = 1,
            .clockid = clock.clockid};
        if (!perf_events_add(events, &attr, err) ||
            !perf_events_rename(events, (uint32_t)events->list.count - 1, bytes_of(names[role]),
                                err))
            return false;
    }
    return true;
}

enum stream_role perf_waits_role(const struct perf_event_attr *attr)
{
    bool is_ours = attr->type == PERF_TYPE_SOFTWARE && attr->config1 >> 32 == TAG;
    enum stream_role role = is_ours ? STREAM_ROLE_WAKEUP : STREAM_ROLE_NONE;
    while (role && role != (uint32_t)attr->config1)
        role--;
    return role;
}

whet_bytes perf_wait_encode(const struct stream_wait *wait, uint8_t room[PERF_WAIT_SIZE])
{
    const uint16_t last[] = {wait->serial, wait->waker};
    uint8_t *at = mempcpy(room, &wait->waiter, sizeof wait->waiter);
    at = mempcpy(at, &wait->lag, sizeof wait->lag);
    at = mempcpy(at, &wait->object, sizeof wait->object);
    at = mempcpy(at, last, sizeof last);
    memcpy(at, wait->name, sizeof wait->name);
    return (whet_bytes){room, PERF_WAIT_SIZE};
}

struct stream_wait perf_wait_decode(whet_bytes raw, bool swap)
{
    struct cursor c = cursor_open(raw, swap);
    struct stream_wait wait = {.waiter = cursor_u32(&c)};
    wait.lag = cursor_u64(&c);
    wait.object = cursor_u64(&c);
    wait.serial = cursor_u16(&c);
    wait.waker = cursor_u16(&c);
    whet_bytes name = cursor_take(&c, sizeof wait.name - 1);
    if (name.size)
        memcpy(wait.name, name.data, name.size);
    return wait;
}
