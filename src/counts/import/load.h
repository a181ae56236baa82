/* SPDX-License-Identifier: MIT
 * Reads perf.data, perf script text and counts files into the counts of one binary. */
#pragma once

#include "counts/text/text.h"
#include "stream/stream.h"

enum counts_contexts {
    CONTEXTS_NONE,
    CONTEXTS_WANTED,
    CONTEXTS_IF_PRESENT, /* If the first sample with branches has a call stack. */
};

struct counts_load {
    struct code *code;
    const struct elf_search *search;
    const whet_warnings *warnings;
    enum counts_contexts contexts; /* Loading resolves CONTEXTS_IF_PRESENT. */
    struct profgen_rules rules;
    unsigned workers; /* As for pool_open(). */
    uint32_t pid;     /* The only process to count, or 0. */
    /* Optional: whether to count a sample. */
    bool (*admits)(const void *context, const struct stream_record *record);
    const void *context;
    enum counts_origin origin; /* Of the addresses in counts files. */
    struct sample_tally tally; /* Starts zeroed. */
    bool is_plain;             /* Set by loading: no input had branches. */
};

/* Contexts from recordings still need counts_resolve_contexts(). Samples without branches are
 * dropped if any sample has branches. It is an error if nothing is left. */
bool counts_load(struct counts_by_event *by_event, char *const *paths, size_t count,
                 struct counts_load *load, whet_error *err);
