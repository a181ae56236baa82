/* SPDX-License-Identifier: MIT
 * The end of the pipeline: writes records to the current file, counts them, and keeps the file's
 * account of itself up to date. */
#pragma once

#include "base/warning_log.h"
#include "record/result.h"
#include "stream/code_names.h"
#include "stream/throttling.h"

/* Set the first three members, and zero the rest. */
struct written_file {
    const struct record_options *options;
    const struct perf_events *events;
    const struct code_names *names; /* They are written as a file ends. */

    struct record_totals totals; /* Of this file. The caller adds what no record tells. */
    bool kernel_was_hit;
    struct warning_log kept; /* Warnings for the file to repeat, besides those of its totals. */

    /* Private. */
    const char *name;
    struct perf_writer *writer;
    struct throttling throttling;
    uint64_t started; /* On CLOCK_MONOTONIC, as the other times are. */
    uint64_t epoch;   /* When that clock read 0. */
    bool is_first;
    /* A loss is told twice, by its ring and by its event's counter, and a file may end in between.
     * These are the losses in earlier files that the rings, or the counters, have yet to tell. */
    uint64_t due_from_rings, due_from_counters;
};

/* Starts the first file, or the next one. `name` must outlive it. */
bool written_file_start(struct written_file *file, int fd, const char *name, uint64_t time,
                        whet_error *err);

/* A stream_sink's function. */
bool written_file_take(void *file, struct stream_record *record, whet_error *err);

/* Brings the file up to `time`, so that it can be read if the recorder is killed. */
bool written_file_flush(struct written_file *file, uint64_t time, whet_error *err);

/* Ends a file that another will follow. `lost` has the source's count for each event. */
bool written_file_end(struct written_file *file, const uint64_t *lost, uint64_t time,
                      struct record_totals *totals, whet_error *err);

/* Ends the last file, and completes `result`, whose `source` is set. */
bool written_file_end_last(struct written_file *file, const uint64_t *lost, uint64_t time,
                           struct record_result *result, const whet_warnings *warnings,
                           whet_error *err);

void written_file_close(struct written_file *file);
