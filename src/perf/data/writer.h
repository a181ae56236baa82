/* SPDX-License-Identifier: MIT
 * Writes a sample stream as perf.data that perf 6.1 reads. Between any two system calls the file is
 * one that can be read, so a recorder that is killed loses only what it had not flushed. */
#pragma once

#include "perf/data/record.h"

struct perf_writer;

/* Of each sample it keeps the address, thread, time, processor, period and, if the event has them,
 * the call chain and the branches. `command_line` ends in NULL. The arguments must outlive the
 * writer. */
struct perf_writer *perf_writer_open(int fd, const char *name, const struct perf_events *events,
                                     char *const *command_line, whet_error *err);

/* Records must come in time order. */
bool perf_writer_add(struct perf_writer *writer, const struct perf_record *record, whet_error *err);

/* Puts what has been added in the file. After a failure the file is as the last flush left it. */
bool perf_writer_flush(struct perf_writer *writer, whet_error *err);

uint64_t perf_writer_file_size(const struct perf_writer *writer);

void perf_writer_close(struct perf_writer *writer);
