/* SPDX-License-Identifier: MIT
 * Writes a stream as perf.data that perf 6.1 reads. The file can be read between any two system
 * calls, so a recorder that is killed loses only what it had not flushed. */
#pragma once

#include "perf/data/events.h"
#include "perf/data/trailer.h"
#include "stream/code_names.h"

/* The writer stores each field of a sample that its event asks for, except the registers and the
 * stack copy. `command_line` ends in NULL. The arguments must outlive the writer. */
struct perf_writer *perf_writer_open(int fd, const char *name, const struct perf_events *events,
                                     char *const *command_line, whet_error *err);

/* Records must come in time order. A stack that is too deep for the format is truncated, in
 * `record` too. */
bool perf_writer_add(struct perf_writer *writer, struct stream_record *record, whet_error *err);

/* Sets what the next flush writes after the features. `names` may be NULL. */
bool perf_writer_set_trailer(struct perf_writer *writer, const struct perf_trailer *trailer,
                             const struct code_names *names, whet_error *err);

/* Writes out the added records. After a failure the file is as the last flush left it. */
bool perf_writer_flush(struct perf_writer *writer, whet_error *err);

uint64_t perf_writer_file_size(const struct perf_writer *writer);

void perf_writer_close(struct perf_writer *writer);
