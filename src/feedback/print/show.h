/* SPDX-License-Identifier: MIT
 * Sample profiles as llvm-profdata prints them, and as JSON. */
#pragma once

#include "feedback/llvm/file.h"
#include "feedback/overlap.h"

/* What to print. Each part after `functions` may be NULL or false. */
struct feedback_show {
    const struct feedback *profile;
    const feedback_list *functions;
    bool symbols;
    const struct feedback_summary *summary;
    const struct feedback_summary *hot_by; /* Lists the functions that it calls hot. */
    uint64_t hot_limit;                    /* 0 for all of them. */
};

bool feedback_show_text(const struct feedback_show *show, struct output *out, whet_error *err);

/* Functions alone are an array. With any other part, the whole is an object. */
bool feedback_show_json(const struct feedback_show *show, struct output *out, whet_error *err);

void feedback_show_sections(const struct decoder *file, bool json, struct output *out);

/* The functions with a line that reaches the summary's hot count. */
struct hot_functions {
    feedback_list list; /* Largest first. It is the caller's to free. */
    uint64_t threshold, total;
    uint64_t all_count, all_total; /* Hot or not. */
};

bool feedback_find_hot(const struct feedback_show *show, struct hot_functions *out,
                       whet_error *err);

/* Writes text at a column, or after a space if the line is past it, and moves `*column` on. */
PRINTF(4)
void write_at_column(struct output *out, size_t *column, size_t wanted, const char *format, ...);

struct overlap_show {
    const struct overlap *overlap;
    const struct feedback *test;
    const char *names[OVERLAP_SIDES];
    /* A function is listed if any of these three picks it. */
    const char *containing; /* May be NULL. */
    uint64_t count_from;
    double similarity_below;
    bool json;
};

bool overlap_show(const struct overlap_show *show, struct output *out, whet_error *err);
