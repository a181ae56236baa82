/* SPDX-License-Identifier: MIT
 * Turns branch stacks into counts of ranges and branches. For calling contexts it unwinds
 * virtually: from the call stack at the newest branch, back through each call and return. */
#pragma once

#include "code/code.h"
#include "counts/import/tally.h"
#include "counts/parts.h"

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
    uint64_t copies; /* The number of samples like it that it stands for. */
    uint64_t period; /* Of each; at least 1. */
};

/* For the samples of one event. Fill the first members and zero the rest. */
struct branch_counter {
    struct code *code;
    bool wants_contexts;
    bool as_llvm_profgen;

    /* Of the samples since it was last emptied that have a branch in the binary. */
    struct counts_periods periods;
    uint64_t with_stacks, in_prologue;

    /* Private. */
    struct counts with_contexts;
    VEC(struct step) steps;
    struct table index;
};

/* `*is_inside` tells whether any of its branches touches a function of the binary. */
bool branch_counter_add(struct branch_counter *counter, const struct branch_sample *sample,
                        bool *is_inside, whet_error *err);

/* Moves what it has counted to `counts`, in the unit of the periods, and tallies it. With NULL
 * `counts` the samples are dropped, as being of another event. What it knows of the code stays. */
bool branch_counter_empty(struct branch_counter *counter, struct counts *counts,
                          struct counts_tally *tally, whet_error *err);

void branch_counter_free(struct branch_counter *counter);
