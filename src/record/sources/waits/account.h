/* SPDX-License-Identifier: MIT
 * Divides one thread's time among its states, from occasional readings of the kernel's counts.
 *
 * The kernel counts the time that a thread runs, and the time that it waits for a processor. The
 * rest is blocked. Both counts lag while the thread is runnable, but are exact while it is blocked.
 * So each reading that finds it blocked settles the account, and all the blocked time since the
 * last such reading goes to the wait that was seen then. A long wait thus gets its own length, and
 * of many short waits each kind gets its share. Times are in nanoseconds. */
#pragma once

#include "record/sources/notes.h"
#include "record/sources/trace/activity.h"

struct reading_of_thread {
    uint64_t time;
    struct run_counts counts;
    uint64_t paused; /* In all, by the tracer's stops. */
    bool is_blocked;
    bool was_preempted; /* Since the last reading. It matters only if the thread has waited. */
};

struct wait_account {
    struct reading_of_thread last;
    uint64_t still_until;    /* When the thread was last found not to have run since `last`. */
    uint64_t moved;          /* When its counts last changed. */
    struct wait_charges due; /* The caller takes these, and zeroes them. */

    /* Private. */
    int64_t balance;     /* The time that has passed, less all that was charged. */
    uint64_t room;       /* The most of the balance in which the thread can have been blocked. */
    bool awaits_arrival; /* It has been woken, and has not had a processor since. */
};

/* Accounts for the time from `first` on. For a thread that has just started, give counts of 0. */
struct wait_account account_open(struct reading_of_thread first);

/* Whether the thread is still in the wait of the last reading, if it is blocked at all. */
static inline bool account_is_still(const struct wait_account *a, struct run_counts now)
{
    return a->last.is_blocked && now.arrivals == a->last.counts.arrivals &&
           now.cpu_time == a->last.counts.cpu_time;
}

void account_add(struct wait_account *a, struct reading_of_thread now);

/* Takes up to `most` from the end of the blocked time that is due, to give to another wait. */
struct wait_charges account_withhold(struct wait_account *a, uint64_t most);

/* Charges what is left: at the end of the recording, or at some time before `now` if `is_gone`. */
void account_close(struct wait_account *a, uint64_t now, bool is_gone);
