/* SPDX-License-Identifier: MIT
 * Threads that step in when the thread that empties the rings is late.
 *
 * Among 500 busy threads on its processor, a thread that has run for 0.2 ms waits 100 ms for its
 * next turn, and an ordinary user can give it no more weight. A ring fills sooner than that. But a
 * thread that has been asleep is owed its turn, and gets it at once. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

enum {
    STANDBY_THREADS = 12,
};

/* Zeroed, it has no threads. */
struct standby {
    void (*work)(void *context);
    void *context;

    /* Private. */
    struct standby_thread {
        struct standby *all;
        pthread_t thread;
        int timer;
    } threads[STANDBY_THREADS];
    size_t count;
    _Atomic bool is_ending;
};

/* Starts as many threads as the system allows. Several may call `work` at once. */
void standby_start(struct standby *standby, void (*work)(void *context), void *context);

/* Says that the work is being done, so that no thread need step in for a while. */
void standby_postpone(const struct standby *standby);

/* It may be called again. */
void standby_end(struct standby *standby);
