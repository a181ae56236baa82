/* SPDX-License-Identifier: MIT
 * Turns branch stacks into counts of ranges and branches. For calling contexts it unwinds
 * virtually: from the call stack at the newest branch, back through each call and return. */
#pragma once

#include "counts/code.h"
#include "counts/counts.h"
#include "counts/tally.h"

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
    uint64_t weight;
};

/* Fill the first members and zero the rest. */
struct branch_counter {
    struct code *code;
    struct counts *counts;
    struct counts_tally *tally;
    bool wants_contexts;
    bool as_llvm_profgen;

    /* Private. */
    VEC(struct step) steps;
    struct table index;
};

/* `*is_inside` tells whether any of its branches touches a function of the binary. */
bool branch_counter_add(struct branch_counter *counter, const struct branch_sample *sample,
                        bool *is_inside, whet_error *err);

/* The counts are complete only after this. */
bool branch_counter_finish(struct branch_counter *counter, whet_error *err);

void branch_counter_free(struct branch_counter *counter);
