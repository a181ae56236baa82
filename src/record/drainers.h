/* SPDX-License-Identifier: MIT
 * Empties the rings in time for an ordinary user, who cannot give the recorder more weight than
 * each of the program's threads has.
 *
 * Among 500 busy threads on its processor, a thread that has run for 0.2 ms waits 100 ms for its
 * next turn, and a ring fills sooner than that. So the first drainer runs in a session of its own,
 * which the scheduler weighs against the whole program where it groups by session (sched(7), "The
 * autogroup feature"). Elsewhere, the other drainers step in when the first is late: a thread that
 * has been asleep is owed its turn. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

enum {
    /* The usual time between drains. A binary deleted sooner may be gone before it is saved. */
    DRAIN_MILLISECONDS = 20,
    DRAINER_COUNT = 12,
};

/* Zeroed, it has no threads. */
struct drainers {
    /* Set these before starting. Several threads may call `drain` at once. */
    void (*drain)(void *context, bool is_ready);
    void *context;
    int ready;             /* Readable when a drain is due early. */
    unsigned milliseconds; /* The longest between drains; well under a second. */

    size_t count; /* Of those that are running. */

    /* Private. */
    struct drainer {
        struct drainers *all;
        pthread_t thread;
        int timer;
    } each[DRAINER_COUNT];
    _Atomic size_t timer_count;
    _Atomic bool are_ending;
};

/* Starts as many as the system allows, which may be none. */
void drainers_start(struct drainers *all);

/* It may be called again. */
void drainers_end(struct drainers *all);
