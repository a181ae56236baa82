/* SPDX-License-Identifier: MIT
 * Prints feedback profiles and their overlap, as llvm-profdata does or as JSON. */
#pragma once

#include "feedback/llvm/file.h"
#include "feedback/overlap.h"

/* What to print. Each part after `functions` may be NULL or false. */
struct feedback_show {
    const struct feedback *profile;
    const feedback_list *functions;
    bool symbols;
    const struct feedback_summary *summary;
    const struct feedback_summary *hot_by; /* Lists the functions that are hot by this summary. */
    uint64_t hot_limit;                    /* The most hot functions to list; 0 for all. */
};

bool feedback_show_text(const struct feedback_show *show, struct output *out, whet_error *err);

/* Writes an array of functions, or an object if `show` asks for any other part too. */
bool feedback_show_json(const struct feedback_show *show, struct output *out, whet_error *err);

void feedback_show_sections(const struct decoder *file, bool json, struct output *out);

/* The functions in which some line's count reaches the summary's hot threshold. */
struct hot_functions {
    feedback_list list; /* Largest total first. The caller frees it, even after a failure. */
    uint64_t threshold, total;
    uint64_t all_count, all_total; /* Of all functions, hot or not. */
};

bool feedback_find_hot(const struct feedback_show *show, struct hot_functions *out,
                       whet_error *err);

/* Writes text at column `wanted`, or after a space if the line is past it. Advances `*column`. */
PRINTF(4)
void write_at_column(struct output *out, size_t *column, size_t wanted, const char *format, ...);

struct overlap_show {
    const struct overlap *overlap;
    const struct feedback *test;
    const char *names[OVERLAP_SIDES];
    /* A function is listed if it meets any of the next three conditions. */
    const char *containing; /* Part of its name, or NULL. */
    uint64_t count_from;
    double similarity_below;
    bool json;
};

bool overlap_show(const struct overlap_show *show, struct output *out, whet_error *err);
