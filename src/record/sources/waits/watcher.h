/* SPDX-License-Identifier: MIT
 * The watcher finds where threads wait, without waking, stopping or attaching to any. About a
 * thousand times a second it looks at each through /proc. It copies the stack of a thread that is
 * in a new wait, and sends notes of how each has spent its time (account.h).
 *
 * Its cost therefore depends on how often it looks, and not on how often the threads wait. It is
 * part of the tracer, which finds the threads. */
#pragma once

#include "record/sources/trace/births.h"
#include "record/sources/trace/pace.h"
#include "record/sources/waits/wakers.h"

struct brisk_thread {
    pid_t tid;
    double briskness;
};

struct watcher {
    uint64_t due; /* When to call watcher_look(). */

    /* Private. Times are in nanoseconds. */
    struct tracees *tracees;
    struct births *births;
    struct program_judge *judge;
    const whet_warnings *warnings;
    struct wakers wakers;
    size_t stack_limit;
    uint64_t least_period, last_look, looks, seed;
    double share; /* Of one processor, that the looks may take. */
    double cost;  /* Of recent looks. */
    size_t dormant_count;
    struct brisk_thread brisk[8]; /* The briskest first. */
    unsigned skipped;             /* Looks in a row. */
};

/* Takes a first look at the threads that exist. `judge` is NULL if no thread is ever stopped. */
void watcher_open(struct watcher *watcher, const struct record_options *options,
                  struct tracees *tracees, struct births *births, struct program_judge *judge,
                  const whet_warnings *warnings);

void watcher_look(struct watcher *watcher);

/* Accounts for all threads up to now. */
void watcher_finish(struct watcher *watcher);

void watcher_close(struct watcher *watcher);
