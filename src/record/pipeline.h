/* SPDX-License-Identifier: MIT
 * From the rings' records to the file: orders them, adds what the kernel leaves out, unwinds the
 * samples and writes the result. */
#pragma once

#include "perf/data/events.h"
#include "record/sources/options.h"

struct record_totals {
    uint64_t samples, stitched, truncated, lost, branches;
    uint64_t sampled; /* The sum of the first event's periods. */
    uint64_t file_size;
    bool was_throttled;
};

struct pipeline;

/* The arguments must outlive it. It is for one thread at a time. */
struct pipeline *pipeline_open(const struct record_options *options,
                               const struct perf_events *events, int fd, whet_error *err);

/* Takes what the rings held at `time`, on CLOCK_MONOTONIC. */
bool pipeline_add_round(struct pipeline *pipeline, whet_bytes records, uint64_t time,
                        whet_error *err);

/* `lost` has the kernel's count for each event. */
bool pipeline_finish(struct pipeline *pipeline, const uint64_t *lost, struct record_totals *totals,
                     const whet_warnings *warnings, whet_error *err);

void pipeline_close(struct pipeline *pipeline);
