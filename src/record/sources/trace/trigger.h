/* SPDX-License-Identifier: MIT
 * Stops a thread after some of its own running time, and only in user space, so that no system call
 * is interrupted. It is a clock event whose signal is SIGSTOP, which a thread cannot block.
 *
 * The event adds a microsecond to each context switch. So that of a thread which switches often
 * rests: it exists only for the last part of each period. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/* Zeroed, it is off. Times are in nanoseconds. */
struct trigger {
    uint64_t wakes; /* When to call trigger_wake(), on CLOCK_MONOTONIC, or 0. */

    /* Private. */
    bool is_open;
    int fd;
    uint64_t due, seen; /* On the thread's own clock. */
    uint64_t period, last_part;
};

/* It fires every `period` from now. False, with errno, if the kernel refuses. */
bool trigger_set(struct trigger *trigger, pid_t tid, uint64_t period);

/* Whether resting pays, after so many context switches in that time. */
bool trigger_should_rest(const struct trigger *trigger, uint64_t period, uint64_t switches,
                         uint64_t time);

/* In place of trigger_set(). */
void trigger_rest(struct trigger *trigger, pid_t tid, uint64_t period);
void trigger_wake(struct trigger *trigger, pid_t tid);

/* Whether a signal that stopped a tracee came from its trigger. */
bool trigger_has_fired(pid_t tid, int signal);

/* Whether the period after a rest ended in the kernel, and the trigger has fired only since. A
 * sample now would count that time for user code. */
bool trigger_is_late(const struct trigger *trigger);

void trigger_close(struct trigger *trigger);
