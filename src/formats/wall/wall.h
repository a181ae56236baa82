/* SPDX-License-Identifier: MIT
 * Makes the events "wall" and "cpu" of a perf.data that tells how threads waited: one from whet's
 * own recorder, from `perf record --off-cpu`, or with the scheduler's tracepoints. */
#pragma once

#include "formats/perf_data.h"
#include "formats/perf_sums.h"
#include "profile/waits.h"

/* Who ended a wait. Zeroed, that is not known. */
struct wall_waker {
    uint32_t stack, labels; /* The profile's. */
};

/* Some of one thread's time. `stack` and `labels` are the profile's, and say nothing of a state. */
struct wall_span {
    enum thread_state_kind state;
    uint64_t start, length; /* A `start` of 0 is unknown. */
    uint32_t stack, labels;
    uint32_t call; /* A string of the profile's: the system call, or 0. */
    struct wall_waker waker;
};

struct wall_thread {
    uint32_t tid;

    /* In whet's recordings. */
    uint16_t serial; /* Of the wait that `waker` ended, or that the `waiting` spans are of. */
    struct wall_waker waker;
    VEC(struct wall_span) waiting; /* Until their waker is known. */
    uint64_t object, released;     /* The futex of that wait, and when `waker` let go of it. */

    /* By the scheduler's tracepoints. */
    struct wall_span present; /* Its `start` is 0 before the first switch. */
};

enum wall_source {
    WALL_NONE,
    WALL_FROM_WHET,
    WALL_FROM_OFF_CPU,
    WALL_FROM_SWITCHES,
};

/* Set the first three members, and zero the rest. */
struct wall_import {
    struct perf_sums *sums;
    const struct load_options *options;
    struct import_watcher *watcher; /* Optional. */

    enum wall_source source;
    size_t known_events;
    uint32_t clock, switches, wakings, off_cpu; /* The recording's events, plus one. */
    VEC(struct wall_thread) threads;
    struct table thread_index;
    VEC(struct wall_alias) aliases; /* From the ids in tracepoints' fields to those of samples. */
    struct table alias_index;
    uint64_t waits, unended_waits, wakeups;
    const struct stream_record *record; /* The one being read. */
};

/* Whether the recording has wall-clock time, as far as its events so far tell. */
bool wall_is_wanted(struct wall_import *w);

/* Each takes the next record, if wall_is_wanted(). `stack` and `labels` are the sample's. */
bool wall_take_sample(struct wall_import *w, const struct stream_record *record, uint32_t stack,
                      uint32_t labels, whet_error *err);
bool wall_take_change(struct wall_import *w, const struct stream_record *record, whet_error *err);

/* Call it before perf_sums_finish(). `name` is the input's. */
bool wall_finish(struct wall_import *w, const char *name, whet_error *err);

void wall_free(struct wall_import *w);

/* For this folder. */

bool wall_add(struct wall_import *w, struct wall_span span, whet_error *err);

/* It lasts until the next call. NULL on failure. */
struct wall_thread *wall_thread(struct wall_import *w, uint32_t tid, whet_error *err);

/* A waker that has only a name, which may be that of a thread. */
bool wall_name_waker(struct wall_import *w, const char *frame, whet_bytes thread,
                     struct wall_waker *out, whet_error *err);

/* Adds the frame of a system call to a stack. `call` may be 0. */
bool wall_add_call(struct wall_import *w, uint32_t call, uint32_t *stack, whet_error *err);

bool own_take_sample(struct wall_import *w, const struct stream_record *record,
                     struct wall_span span, whet_error *err);
bool own_finish(struct wall_import *w, whet_error *err);

bool switches_take_sample(struct wall_import *w, const struct stream_record *record,
                          struct wall_span span, whet_error *err);
bool switches_take_change(struct wall_import *w, const struct stream_record *record,
                          whet_error *err);
bool switches_finish(struct wall_import *w, const char *name, whet_error *err);
