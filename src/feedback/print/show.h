/* SPDX-License-Identifier: MIT
 * The jobs that print feedback profiles and their overlap, as llvm-profdata does or as JSON. */
#pragma once

#include "feedback/llvm/file.h"

struct show_options {
    const char *function;       /* The only one to print, as for feedback_find(), or NULL. */
    bool symbols, summary, hot; /* Further parts to print. With any, the JSON is an object. */
    uint64_t hot_limit;         /* The most hot functions to list; 0 for all. */
    bool sections;              /* Prints only the table of sections. */
    bool counters;              /* Text also lists an instrumented function's counters. */
    bool json;
    uint64_t symbol_cutoff; /* The most symbols to read. */
    const whet_warnings *warnings;
};

/* `path` is a profile of samples or of instrumentation, or a folder with GCC's counts. */
bool feedback_show(const char *path, const struct show_options *options, struct output *out,
                   whet_error *err);

struct overlap_options {
    /* A function is listed if it meets any of these three conditions. */
    const char *containing; /* Part of its name, or NULL. */
    uint64_t count_from;
    uint64_t similarity_below; /* In millionths. */
    bool json;
};

bool feedback_show_overlap(const char *base_path, const char *test_path,
                           const struct overlap_options *options, struct output *out,
                           whet_error *err);
