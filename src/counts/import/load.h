/* SPDX-License-Identifier: MIT
 * Reads perf.data, perf script text and counts files into the counts of one binary. */
#pragma once

#include "code/code.h"
#include "counts/import/tally.h"
#include "counts/parts.h"
#include "counts/text/text.h"

enum counts_contexts {
    CONTEXTS_NONE,
    CONTEXTS_WANTED,
    CONTEXTS_IF_PRESENT, /* If the first sample with branches has a call stack. */
};

struct counts_load {
    struct code *code;
    const struct elf_search *search;
    const whet_warnings *warnings;
    enum counts_contexts contexts; /* Loading settles the third kind. */
    bool as_llvm_profgen;
    uint32_t pid; /* Of the only process to count, or 0. */
    struct counts_spelling spelling;
    struct counts_tally tally; /* Starts zeroed. */
    bool is_plain;             /* Set by loading: no input had branches. */
};

/* Contexts from recordings still need counts_settle(). Plain samples are dropped if any sample has
 * branches. It is an error if nothing is left. */
bool counts_load_parts(struct counts_parts *parts, char *const *paths, size_t count,
                       struct counts_load *load, whet_error *err);

/* The same, summed. It is for counts without contexts, which need no settling before that. */
bool counts_load(struct counts *counts, char *const *paths, size_t count, struct counts_load *load,
                 whet_error *err);
