/* SPDX-License-Identifier: MIT
 * A perf event that signals its thread: perf_event_open(2), "Overflow handling", and fcntl(2),
 * "Managing signals". */
#include "record/sources/trace/trigger.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "os/thread_status.h"
#include "record/sources/events/attributes.h"

enum {
    COSTLY_TIME_BETWEEN_SWITCHES = 200000,
    SHORTEST_REST = 3000000,
    PARTS_OF_A_PERIOD = 64,
};

static int open_event(pid_t tid, uint64_t period)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .size = sizeof attr,
                                   .config = PERF_COUNT_SW_CPU_CLOCK,
                                   .sample_period = period,
                                   .exclude_kernel = 1,
                                   .exclude_hv = 1};
    int fd = record_open_event(&attr, tid, -1, 0);
    if (fd >= 0 &&
        (fcntl(fd, F_SETOWN_EX, &(struct f_owner_ex){.type = F_OWNER_TID, .pid = tid}) != 0 ||
         fcntl(fd, F_SETSIG, SIGSTOP) != 0 || fcntl(fd, F_SETFL, O_ASYNC) != 0))
        file_close(&fd);
    return fd;
}

bool trigger_set(struct trigger *trigger, pid_t tid, uint64_t period)
{
    int fd = trigger->is_open ? trigger->fd : open_event(tid, period);
    if (trigger->is_open)
        ioctl(fd, PERF_EVENT_IOC_PERIOD, &period);
    *trigger = (struct trigger){.is_open = fd >= 0, .fd = fd};
    return trigger->is_open;
}

bool trigger_should_rest(const struct trigger *trigger, uint64_t period, uint64_t switches,
                         uint64_t time)
{
    return trigger->is_open && !trigger->last_part && period >= SHORTEST_REST &&
           switches > MAX(time, (uint64_t)SHORTEST_REST) / COSTLY_TIME_BETWEEN_SWITCHES;
}

void trigger_rest(struct trigger *trigger, pid_t tid, uint64_t period)
{
    trigger_close(trigger);
    trigger->seen = status_cpu_time(tid);
    trigger->due = trigger->seen + period;
    trigger->period = period;
    trigger->last_part = period / PARTS_OF_A_PERIOD;
    trigger->wakes = clock_now() + period - trigger->last_part;
}

/* A thread's clock is no faster than the wall's, so a rest never outlasts the period. A thread that
 * has gone to sleep gets its event back, so that the tracer need not keep checking on it. */
void trigger_wake(struct trigger *trigger, pid_t tid)
{
    if (trigger->is_open) {
        trigger->wakes = 0;
        if (trigger_is_late(trigger))
            trigger_rest(trigger, tid, trigger->period);
        return;
    }
    uint64_t now = status_cpu_time(tid), left = trigger->due - MIN(now, trigger->due);
    if (now > trigger->seen && left > 2 * trigger->last_part) {
        trigger->seen = now;
        trigger->wakes = clock_now() + left - trigger->last_part;
        return;
    }
    trigger->last_part = MAX(left, trigger->last_part);
    trigger->fd = open_event(tid, trigger->last_part);
    trigger->is_open = trigger->fd >= 0;
    trigger->wakes = trigger->is_open ? clock_now() + 4 * trigger->last_part : 0;
}

bool trigger_is_late(const struct trigger *trigger)
{
    uint64_t counted;
    return trigger->is_open && trigger->last_part &&
           read(trigger->fd, &counted, sizeof counted) == sizeof counted &&
           counted >= 2 * trigger->last_part;
}

void trigger_close(struct trigger *trigger)
{
    if (trigger->is_open)
        close(trigger->fd);
    *trigger = (struct trigger){0};
}

bool trigger_has_fired(pid_t tid, int signal)
{
    siginfo_t about;
    return signal == SIGSTOP && ptrace(PTRACE_GETSIGINFO, tid, NULL, &about) == 0 &&
           about.si_code == POLL_IN;
}
