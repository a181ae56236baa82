/* SPDX-License-Identifier: MIT
 * Decodes the kernel's records (perf_event_open(2), "MMAP layout") into the stream's. */
#pragma once

#include "perf/data/events.h"

/* The counter values of an event's group, in a sample that has PERF_SAMPLE_READ. */
struct perf_counters {
    struct cursor words;
    size_t stride;    /* In bytes, from one counter to the next. */
    size_t id_offset; /* In bytes, from a counter's value to its id; 0 if it has none. */
};

/* Storage for the parts of the last decoded record that do not fit in a stream_record. The struct
 * is large, but only the start of each array is usually touched. */
struct perf_decoder {
    uint32_t type; /* PERF_RECORD_* */
    struct perf_counters counters;
    bool reads_only_leaves;   /* Set by the caller, to end each stack after one frame. */
    bool skips_source_frames; /* Likewise. */
    /* Every frame and every branch takes a word of a record, so there is room for both. */
    struct stream_frame frames[PERF_MAX_RECORD_SIZE / 8];
    /* Copies in our byte order, used only if the input has the other order. */
    uint64_t registers[64];
    struct stream_branch branches[PERF_MAX_RECORD_SIZE / sizeof(struct stream_branch)];
};

/* Whether records of this type are decoded into the stream. Others can be skipped. */
bool perf_record_matters(uint32_t type);

/* Decodes a whole record, header included, of a type that matters. False if it is malformed. `out`
 * borrows from `encoded` and from the decoder. */
bool perf_record_decode(struct perf_decoder *decoder, const struct perf_events *events,
                        whet_bytes encoded, struct stream_record *out);
