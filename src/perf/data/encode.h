/* SPDX-License-Identifier: MIT
 * Encodes records as the kernel does (perf_event_open(2), "MMAP layout"), in our byte order. */
#pragma once

#include "perf/data/format.h"
#include "stream/stream.h"

/* A buffer that remembers a failure to grow, so that the caller need check only once. */
struct encoder {
    byte_buffer bytes;
    bool failed;
};

static inline void put(struct encoder *e, const void *data, size_t size)
{
    whet_error ignored;
    e->failed |= !buffer_append(&e->bytes, data, size, &ignored);
}

static inline void put_u32(struct encoder *e, uint32_t value)
{
    put(e, &value, sizeof value);
}

static inline void put_u64(struct encoder *e, uint64_t value)
{
    put(e, &value, sizeof value);
}

static inline size_t padded_size(whet_bytes text)
{
    return align_up(text.size + 1, 8);
}

static inline void put_padded(struct encoder *e, whet_bytes text)
{
    put(e, text.data, text.size);
    put(e, &(uint64_t){0}, padded_size(text) - text.size);
}

#define PERF_ENCODED_ALWAYS                                                                        \
    (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD)

#define PERF_ENCODED_IF_SAMPLED                                                                    \
    (PERF_SAMPLE_ADDR | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW | PERF_SAMPLE_BRANCH_STACK |       \
     PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT | PERF_SAMPLE_CGROUP)

/* `sample_type` has PERF_ENCODED_ALWAYS. It may also have any of PERF_ENCODED_IF_SAMPLED,
 * REGS_USER, STACK_USER, and IDENTIFIER, which is the event's index plus one. Every record gets the
 * sample_id fields. False, with nothing added, if the record is over 64 KiB or `e` has failed. */
bool perf_record_encode(struct encoder *e, uint64_t sample_type,
                        const struct stream_record *record);

/* Truncates a stack that would not fit one record beside the sample's branches and raw data. */
void perf_sample_fit(struct stream_sample *sample);
