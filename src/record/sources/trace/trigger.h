/* SPDX-License-Identifier: MIT
 * A trigger stops a thread after some of the thread's own running time, and only in user space, so
 * that no system call is interrupted. It is a clock event whose signal is SIGSTOP, which a thread
 * cannot block.
 *
 * The event adds a microsecond to each context switch. So the trigger of a thread that switches
 * often rests: its event is closed, and is opened only for the last part of each period. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/* One thread's trigger. Zeroed, it is off. Times are in nanoseconds. */
struct trigger {
    uint64_t wakes; /* When to call trigger_wake(), on CLOCK_MONOTONIC, or 0. */

    /* Private. */
    bool is_open;
    int fd;
    /* For a period that began with a rest. */
    uint64_t due, seen; /* On the thread's own clock: the period's end, and the latest reading. */
    uint64_t period, last_part;
};

/* Makes the trigger fire every `period` from now. False, with errno, if the kernel refuses. */
bool trigger_set(struct trigger *trigger, pid_t tid, uint64_t period);

/* Whether resting pays for a thread that made `switches` context switches in `time`. */
bool trigger_should_rest(const struct trigger *trigger, uint64_t period, uint64_t switches,
                         uint64_t time);

/* As trigger_set(), but the period begins with a rest. */
void trigger_rest(struct trigger *trigger, pid_t tid, uint64_t period);

/* Reopens a resting trigger's event if the period is nearly over, or else sets a new `wakes`. */
void trigger_wake(struct trigger *trigger, pid_t tid);

/* Whether a signal that stopped a tracee came from its trigger. */
bool trigger_has_fired(pid_t tid, int signal);

/* Whether a period with a rest ended while the thread was in the kernel, so that the trigger fired
 * only later. A sample would then charge the kernel's time to user code. */
bool trigger_is_late(const struct trigger *trigger);

void trigger_close(struct trigger *trigger);
