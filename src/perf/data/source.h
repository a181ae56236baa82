/* SPDX-License-Identifier: MIT
 * Splits perf.data into undecoded records, in file order, and unpacks the compressed records. */
#pragma once

#include <zstd.h>

#include "base/input.h"
#include "base/memory.h"
#include "perf/data/format.h"

/* Buffered input, of which the first `consumed` bytes have been taken. */
struct perf_window {
    byte_buffer bytes;
    size_t consumed;
};

/* An iterator over undecoded records. Set the first five members, and zero the rest. */
struct perf_source {
    struct input *in;
    int fd;          /* For a file; -1 to read a pipe through `in`. */
    uint64_t offset; /* In the input, of the next record. */
    uint64_t end;    /* Of the records; UINT64_MAX if only the end of the input tells. */
    bool swap;

    struct perf_window stored, inflated;
    ZSTD_DStream *zstd;
    ZSTD_inBuffer compressed;
    bool inflating;  /* zstd may have more output for `compressed`. */
    uint64_t origin; /* The offset of the last stored record that was taken. */
    whet_error failure;
};

struct perf_raw_record {
    uint32_t type;
    whet_bytes bytes; /* With its header. */
    uint64_t origin;  /* Its offset, or that of the compressed record in which it ends. */
};

/* Takes a record, which lasts until the next call. False at the end or on a failure, which
 * perf_source_check() reports. After WHET_MALFORMED, the start of the next record is unknown. */
bool perf_source_next(struct perf_source *source, struct perf_raw_record *out);
bool perf_source_check(const struct perf_source *source, whet_error *err);

void perf_source_free(struct perf_source *source);
