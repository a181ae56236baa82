/* SPDX-License-Identifier: MIT
 * Sums the events of one chunk, which needs no profile and so suits a worker. */
#pragma once

#include "formats/jfr/measure.h"
#include "formats/jfr/traces.h"

enum jfr_role {
    JFR_ROLE_TIME = 1,
    JFR_ROLE_THREAD,
    JFR_ROLE_STACK,
    JFR_ROLE_DETAIL, /* The class, or the thread's state. */
    JFR_ROLE_WEIGHT,
    JFR_ROLE_FALLBACK_WEIGHT,
    JFR_ROLES,
};

/* How to read one type of event, and how many events of the type the chunk has. */
struct jfr_plan {
    struct jfr_measure measure;
    struct jfr_picks picks;
    const struct jfr_field *fields[JFR_ROLES];
    bool has_states, counts_losses, describes_jvm;
    bool can_repeat; /* Each event weighs 1, and is its time followed by integers. */
    uint64_t count;
    uint32_t event; /* In the profile, once the samples are added. */
    /* Private: the state that was looked up last, and its key. */
    bool has_last_state;
    unsigned last_state;
    uint64_t last_state_key;
};

struct jfr_sum {
    struct jfr_plan *plan;
    uint64_t thread, stack, detail; /* Pool keys. */
    uint64_t weight, count;
    uint32_t path; /* In `traces`. */
    bool is_wanted;
};

/* It starts zeroed, and borrows from the chunk. */
struct jfr_sums {
    struct jfr_chunk *chunk;
    struct jfr_plan **plans; /* For each type; NULL for a type that is skipped. */
    VEC(struct jfr_sum) items;
    VEC(struct profile_time) times; /* Here, `sum` is an index into `items`. */
    struct jfr_traces traces;
    unsigned states;             /* Those whose samples are wanted. */
    uint64_t kept, out_of_range; /* Samples that are wanted, and that the time range excluded. */
    uint64_t sleeping;           /* Kept samples of sleeping threads. */
    uint64_t lost;
    whet_bytes command; /* The JVM's main class and its arguments. */
};

/* `start` is when the recording started, in nanoseconds since 1970. */
bool jfr_sums_make(struct jfr_sums *sums, struct jfr_chunk *chunk,
                   const struct load_options *options, int64_t start, whet_error *err);

/* The sum's thread or detail. */
whet_jfr_value jfr_sum_value(struct jfr_chunk *chunk, const struct jfr_sum *sum,
                             enum jfr_role role);

/* Leaves `sums` zeroed. */
void jfr_sums_free(struct jfr_sums *sums);
