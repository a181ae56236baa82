/* SPDX-License-Identifier: MIT
 * From the rings' records to the file: orders them, adds what the kernel leaves out, unwinds the
 * samples and writes the result. */
#pragma once

#include "record/result.h"

struct pipeline;

/* The arguments must outlive the pipeline. Only one thread at a time may use it. `source` is
 * told which processes have interpreters, and may be NULL. */
struct pipeline *pipeline_open(const struct record_options *options,
                               const struct perf_events *events, struct source *source, int fd,
                               whet_error *err);

/* Takes the records that the rings held at `time`, on CLOCK_MONOTONIC. */
bool pipeline_add_round(struct pipeline *pipeline, whet_bytes records, uint64_t time,
                        whet_error *err);

/* What the stacks since the last call have needed. Any thread may call it, at any time. */
struct source_advice pipeline_take_advice(struct pipeline *pipeline);

/* Finishes the file, and starts another on `fd`. The new file is whole by itself: it begins with
 * the threads, mappings and kernel code of this moment. Each sample goes into just one file, though
 * a cut stack at the end of a file cannot be finished from the samples of the next.
 *
 * `lost` has the source's count for each event during the finished file, which `totals` describe.
 * The caller closes the old descriptor, and `name` must outlive the new file. */
bool pipeline_rotate(struct pipeline *pipeline, int fd, const char *name, const uint64_t *lost,
                     struct record_totals *totals, const whet_warnings *warnings, whet_error *err);

/* Returns a sink whose warnings go to `next`, and into the last file for its readers to repeat. */
const whet_warnings *pipeline_keep_warnings(struct pipeline *pipeline, const whet_warnings *next);

/* Finishes the last file, with `lost` as for pipeline_rotate(). `result->source` must be set, and
 * the other members that describe a recording are filled in. */
bool pipeline_finish(struct pipeline *pipeline, const uint64_t *lost, struct record_result *result,
                     const whet_warnings *warnings, whet_error *err);

void pipeline_close(struct pipeline *pipeline);
