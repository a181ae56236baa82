/* SPDX-License-Identifier: MIT
 * Writes what a source samples into a file: open, begin, run until there is a reason to stop,
 * finish. Between two runs it can rotate: complete one file and start another. */
#pragma once

#include "record/output_file.h"
#include "record/result.h"

struct recorder;

/* Starts the source. The file has a temporary name until recorder_begin(), so an earlier recording
 * survives if the command cannot be run. The arguments must outlive the recorder. */
struct recorder *recorder_open(const struct record_options *options, struct source *source,
                               const whet_warnings *warnings, whet_error *err);

/* Gives the file its name. A file that had the name gets ".old" added. */
bool recorder_begin(struct recorder *recorder, whet_error *err);

/* Records until `fd` (-1 for none) is readable, or until `deadline` (CLOCK_MONOTONIC, in ns). */
bool recorder_run(struct recorder *recorder, int fd, uint64_t deadline, whet_error *err);

/* The file that is being written, or the last one once the recorder has finished. */
const struct record_file *recorder_file(const struct recorder *recorder);

/* Completes the current file, which `totals` then describe, and goes on in a new one. Each file can
 * be read alone, and each sample is in just one. The caller is to rename `finished`, and then to
 * call recorder_begin() for the new file. `finished` starts zeroed, and must be closed even after a
 * failure. If the new file cannot be created, the recording can go on in the old one. */
bool recorder_rotate(struct recorder *recorder, struct record_file *finished,
                     struct record_totals *totals, whet_error *err);

/* Stops the source and completes the file. Sets the members of `result` that describe a recording:
 * `totals` cover only the last file, while `source` covers the whole recording. */
bool recorder_finish(struct recorder *recorder, struct record_result *result, whet_error *err);

/* `recorder` may be NULL. The source is stopped, but stays the caller's to close. */
void recorder_close(struct recorder *recorder);
