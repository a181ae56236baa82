/* SPDX-License-Identifier: MIT
 * A profile's summary, as LLVM's ProfileSummaryBuilder makes it. It tells hot code from cold. */
#pragma once

#include "feedback/feedback.h"

enum {
    /* Cut-offs are millionths of the sum of all lines' counts. */
    SUMMARY_SCALE = 1000000,
    SUMMARY_HOT = 990000,
    SUMMARY_COLD = 999999,
    SUMMARY_MAX_ENTRIES = 256,
};

/* It takes the `lines` hottest lines to add up to `cutoff`. The coldest of them has `min_count`. */
struct summary_entry {
    uint64_t cutoff, min_count, lines;
};

struct feedback_summary {
    uint64_t total, max_count, max_head, lines, functions;
    size_t entry_count;
    struct summary_entry entries[SUMMARY_MAX_ENTRIES];
};

/* The contexts of a function are summed first. Bodies that are duplicated into their base profile
 * count once. */
bool feedback_summarize(const struct feedback *f, struct feedback_summary *out, whet_error *err);

/* Of bare counts, each taken for a line's. `max_head` and `functions` are 0. */
bool summary_of_counts(const uint64_t *counts, size_t count, struct feedback_summary *out,
                       whet_error *err);

/* The `min_count` of the first entry that reaches `cutoff`, such as SUMMARY_HOT; 0 if none does. */
uint64_t summary_threshold(const struct feedback_summary *summary, uint64_t cutoff);

/* Totals over the lines of a body and of all that was inlined into it. */
struct line_totals {
    uint64_t sum, max;
    uint64_t hot; /* How many lines reach the threshold. */
};

struct line_totals feedback_line_totals(const struct feedback_body *body, uint64_t threshold);

/* llvm-profgen's density: the mean count of a line in the least sampled of the functions that make
 * up 99% of the profile. */
bool feedback_density(const struct feedback *f, double *density, whet_error *err);

#define FEEDBACK_ENOUGH_DENSITY 50.0 /* As llvm-profgen judges. */
