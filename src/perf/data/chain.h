/* SPDX-License-Identifier: MIT
 * Reads the frames of a sample's call chain. */
#pragma once

#include "perf/data/record.h"

struct perf_chain_frame {
    uint64_t pc;
    unsigned mode; /* PERF_RECORD_MISC_USER, _KERNEL and so on. */
    bool exact;    /* Not a return address. */
};

struct perf_chain {
    struct perf_words words;
    size_t next;
    unsigned mode;
    bool exact;
    bool unfinished; /* Known once the frames have run out. */
};

static inline struct perf_chain perf_chain_open(const struct perf_record *record)
{
    return (struct perf_chain){
        .words = record->sample.chain, .mode = perf_record_mode(record), .exact = true};
}

static inline unsigned perf_chain_mode_of(uint64_t marker)
{
    if (marker == PERF_CONTEXT_USER)
        return PERF_RECORD_MISC_USER;
    return marker == PERF_CONTEXT_KERNEL ? PERF_RECORD_MISC_KERNEL
                                         : PERF_RECORD_MISC_CPUMODE_UNKNOWN;
}

/* Innermost first. */
static inline bool perf_chain_next(struct perf_chain *chain, struct perf_chain_frame *out)
{
    while (chain->next < chain->words.count) {
        uint64_t word = perf_word(chain->words, chain->next++);
        chain->unfinished = word == 0 || word == PERF_CHAIN_DEFERRED;
        if (word == PERF_CHAIN_DEFERRED)
            break;
        if (word >= PERF_CONTEXT_MAX) {
            chain->mode = perf_chain_mode_of(word);
            chain->exact = true;
        } else if (word) {
            *out = (struct perf_chain_frame){word, chain->mode, chain->exact};
            chain->exact = false;
            return true;
        }
    }
    chain->next = chain->words.count;
    return false;
}

/* Whether a chain of this many frames is as long as the kernel lets one be, and so probably cut. */
static inline bool perf_chain_is_at_limit(const struct perf_event_attr *attr, size_t frames)
{
    return frames == (attr->sample_max_stack ? attr->sample_max_stack : PERF_MAX_STACK_DEPTH);
}
