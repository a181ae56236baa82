/* SPDX-License-Identifier: MIT
 * Counts that are still apart by their unit.
 *
 * A hardware sample stands for as many events as its period says, so its branches weigh that much.
 * Such weights add up exactly, but only within one event, and are far too large for a compiler.
 * So each event has a part, and only the last step divides it by its mean period. */
#pragma once

#include "counts/counts.h"

/* Of the samples behind some counts. */
struct counts_periods {
    uint64_t samples, sum;
    uint64_t unit; /* The greatest common divisor of the periods. */
};

struct counts_part {
    /* What the periods count. Empty for the part in which every sample weighs 1. */
    const char *event;
    struct counts_periods periods; /* Zeroed in that part. */
    struct counts counts;
};

/* Zeroed, it is empty. */
struct counts_parts {
    VEC(struct counts_part *) list; /* In the order of their events' names. */
    struct arena arena;
};

enum {
    COUNTS_MAX_PARTS = 1024,
};

void counts_periods_add(struct counts_periods *periods, struct counts_periods more);

/* The number of samples that a weight stands for; at least 1 unless the weight is 0. */
uint64_t counts_periods_divide(struct counts_periods periods, uint64_t weight);

/* Adds the part if need be. It lasts as long as `parts`. NULL on failure. */
struct counts_part *counts_parts_find(struct counts_parts *parts, whet_bytes event,
                                      whet_error *err);

/* Moves every part into `sum`, which is zeroed, as counts of samples. One of an uneven event is
 * left out, with a warning, unless there is nothing better. */
bool counts_parts_sum(struct counts_parts *parts, struct counts *sum, const whet_warnings *warnings,
                      whet_error *err);

/* Suits CLEANUP(). */
void counts_parts_free(struct counts_parts *parts);
