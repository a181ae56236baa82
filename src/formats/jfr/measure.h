/* SPDX-License-Identifier: MIT
 * What the events of Flight Recorder measure. */
#pragma once

#include "formats/formats.h"
#include "jfr/values.h"

/* What a type of event measures, and how well it answers the user's choice, such as "alloc". */
struct jfr_measure {
    enum profile_event_kind kind;
    enum unit_kind unit;
    const char *group;           /* "cpu", "wall", "alloc" or "lock"; NULL for none. */
    const char *weight;          /* The field with the weight; NULL if each event weighs 1. */
    const char *fallback_weight; /* The field to use for an event whose weight is 0. */
    const char *class;           /* The field with the class that was allocated or locked. */
    /* The types with the highest rank are shown, and 0 is never shown. Types that measure the same
     * thing twice differ in rank. Types whose weights add up have equal ranks. */
    uint8_t rank;
};

/* `choice` is the user's: a group, a type's name or NULL. False if profiles omit this type. */
bool jfr_measure_of(const whet_jfr_type *type, const char *choice, struct jfr_measure *out);

/* async-profiler stores both CPU time and wall-clock time as jdk.ExecutionSample. The thread state
 * of a sample tells them apart. */
enum {
    JFR_ON_CPU = 1 << 0,
    JFR_RUNNABLE = 1 << 1, /* Wall-clock time; or CPU time, if no sample is JFR_ON_CPU. */
    JFR_SLEEPING = 1 << 2,
};

unsigned jfr_state_of(struct jfr_chunk *chunk, whet_jfr_value state);

/* The states whose samples answer `choice`, given the states `present` in the chunk. */
unsigned jfr_states_for(const struct jfr_chunk *chunk, const char *choice, unsigned present);

/* Whether a thread parked on this class is waiting for a lock, rather than for work or a result. */
bool jfr_is_lock_class(whet_bytes name);
