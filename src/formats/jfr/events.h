/* SPDX-License-Identifier: MIT
 * What Flight Recorder's events measure, and which of them answer a choice such as "alloc". */
#pragma once

#include "jfr/values.h"

struct jfr_measure {
    const char *group;           /* "cpu", "wall", "alloc" or "lock"; NULL for none. */
    const char *weight, *unit;   /* The field is NULL where each event weighs 1. */
    const char *fallback_weight; /* For an event whose weight is 0. */
    const char *class;           /* The field with what was allocated or locked. */
    /* How well it answers the choice; 0 for not at all. Types that measure the same thing twice
     * differ in rank, and those that add up are equal. */
    uint8_t rank;
};

/* `choice` is a group, the name of a type, or NULL. It is false for a type that is in no profile.
 */
bool jfr_measure_of(const whet_jfr_type *type, const char *choice, struct jfr_measure *out);

/* async-profiler stores both kinds of time as jdk.ExecutionSample, and tells them by the state. */
enum {
    JFR_ON_CPU = 1 << 0,
    JFR_RUNNABLE = 1 << 1, /* By the wall clock, or on a processor if none is marked as that. */
    JFR_SLEEPING = 1 << 2,
};

unsigned jfr_state_of(struct jfr_chunk *chunk, whet_jfr_value state);

/* Of the states that a chunk's samples have, those that the choice takes. */
unsigned jfr_states_for(const struct jfr_chunk *chunk, const char *choice, unsigned present);

/* Whether a thread that is parked on this class waits for a lock, and not for work or a result. */
bool jfr_is_lock_class(whet_bytes name);
