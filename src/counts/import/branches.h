/* SPDX-License-Identifier: MIT
 * Turns branch stacks into counts of ranges and branches. For calling contexts it unwinds
 * virtually: from the call stack at the newest branch, back through each call and return. */
#pragma once

#include "code/code.h"
#include "counts/by_event.h"
#include "counts/profgen_rules.h"
#include "counts/sample_tally.h"

/* Addresses are the binary's own, or COUNTS_OUTSIDE. */
struct taken_branch {
    uint64_t from, to;
    bool mispredicted;
};

struct branch_sample {
    const struct taken_branch *branches; /* Newest first. */
    size_t count;
    const uint64_t *stack; /* The leaf, and then return addresses. */
    size_t depth;
    uint64_t copies; /* How many identical samples this one stands for. */
    uint64_t period; /* The period of each copy; at least 1. */
};

/* Counts the samples of one event. Fill the first three members and zero the rest. */
struct branch_counter {
    struct code *code;
    bool wants_contexts;
    const struct profgen_rules *rules;

    /* Totals of the samples with a branch in the binary, since branch_counter_empty(). */
    struct stream_periods periods;
    uint64_t with_stacks, in_prologue;

    /* Private. */
    struct counts with_contexts;
    VEC(struct step) steps;
    VEC(struct visit) visits;
    struct table index, visit_index;
};

/* `*is_inside` tells whether any of the sample's branches touches a function of the binary. */
bool branch_counter_add(struct branch_counter *counter, const struct branch_sample *sample,
                        bool *is_inside, whet_error *err);

/* Moves the sums to `counts`, still weighted by period, and adds the samples to `tally`. With NULL
 * `counts` the samples are dropped, and tallied as being of another event. The counter keeps what
 * it has learnt about the code. */
bool branch_counter_empty(struct branch_counter *counter, struct counts *counts,
                          struct sample_tally *tally, whet_error *err);

void branch_counter_free(struct branch_counter *counter);
