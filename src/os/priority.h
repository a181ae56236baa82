/* SPDX-License-Identifier: MIT
 * Gets a thread that must not be late a processor promptly, on a machine full of busy threads. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The kernel's struct sched_attr, in its first version (sched_setattr(2)). */
struct priority {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t real_time_priority;
    uint64_t slice, deadline, period;
};

/* Gives the calling thread, and those that it starts, the highest weight if this user may. Any user
 * gets the shortest time slice, with which a waking thread preempts others from Linux 6.12 on. A
 * policy that the user chose is left alone. Returns the settings as they were. */
struct priority priority_raise(void);

bool priority_is_highest(void);

void priority_restore(const struct priority *earlier);
