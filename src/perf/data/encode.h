/* SPDX-License-Identifier: MIT
 * Encodes records as the kernel does (perf_event_open(2), "MMAP layout"), in our byte order. */
#pragma once

#include "perf/data/record.h"

/* A buffer that remembers a failure to grow, so that it is checked once. */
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

static inline void put_header(struct encoder *e, uint32_t type, uint16_t misc, size_t size)
{
    struct perf_event_header header = {type, misc, (uint16_t)size};
    put(e, &header, sizeof header);
}

#define PERF_ENCODED_ALWAYS                                                                        \
    (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD)

/* Beside those, `sample_type` may have IDENTIFIER, which is the event's index plus one, CALLCHAIN,
 * BRANCH_STACK, REGS_USER and STACK_USER. Every record gets the sample_id fields. False, with
 * nothing added, if the record is over 64 KiB or `e` has failed. */
bool perf_record_encode(struct encoder *e, uint64_t sample_type, const struct perf_record *record);
