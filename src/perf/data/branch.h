/* SPDX-License-Identifier: MIT
 * The flags of a branch: the bit fields in the third word of struct perf_branch_entry. */
#pragma once

#include "perf/data/record.h"

struct perf_branch_field {
    unsigned first, width; /* In bits. A big-endian machine counts `first` from the top. */
};

#define PERF_BRANCH_MISPREDICTED ((struct perf_branch_field){.first = 0, .width = 1})
#define PERF_BRANCH_PREDICTED ((struct perf_branch_field){.first = 1, .width = 1})
#define PERF_BRANCH_IN_TRANSACTION ((struct perf_branch_field){.first = 2, .width = 1})
#define PERF_BRANCH_ABORT ((struct perf_branch_field){.first = 3, .width = 1})
#define PERF_BRANCH_CYCLES ((struct perf_branch_field){.first = 4, .width = 16})
#define PERF_BRANCH_SPECULATION ((struct perf_branch_field){.first = 24, .width = 2})

enum {
    PERF_BRANCH_WRONG_PATH = 1, /* PERF_BR_SPEC_WRONG_PATH */
};

static ALWAYS_INLINE unsigned perf_branch_shift(struct perf_branch_field field, bool swap)
{
    return order_flip(swap) ? 64 - field.first - field.width : field.first;
}

/* `index` is that of the branch's first word. */
static ALWAYS_INLINE unsigned perf_branch_get(struct perf_words branches, size_t index,
                                              struct perf_branch_field field)
{
    return (unsigned)(perf_word(branches, index + 2) >> perf_branch_shift(field, branches.swap)) &
           ((1U << field.width) - 1);
}

/* The flags with only this field set, in our byte order. */
static ALWAYS_INLINE uint64_t perf_branch_flag(struct perf_branch_field field, uint64_t value)
{
    return value << perf_branch_shift(field, false);
}

/* AMD's LbrExtV2 also records branches that were predicted and then thrown away. The entries on
 * either side of those are the branches that really followed each other. */
static ALWAYS_INLINE bool perf_branch_is_wrong_path(struct perf_words branches, size_t index)
{
    return perf_branch_get(branches, index, PERF_BRANCH_SPECULATION) == PERF_BRANCH_WRONG_PATH;
}
