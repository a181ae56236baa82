/* SPDX-License-Identifier: MIT
 * A recording from start to finish: open, begin, run until there is a reason to stop, finish. */
#pragma once

#include "record/pipeline.h"

struct recorder;

/* Starts sampling. The file has a temporary name until recorder_begin(), so that a command that
 * cannot be run costs no earlier recording. `options` must outlive the recorder. */
struct recorder *recorder_open(const struct record_options *options, const whet_warnings *warnings,
                               whet_error *err);

/* Puts the file in its place. One that was there gets ".old" added to its name. */
bool recorder_begin(struct recorder *recorder, whet_error *err);

/* Records until `fd` is readable or CLOCK_MONOTONIC reaches `deadline`, in nanoseconds. */
bool recorder_run(struct recorder *recorder, int fd, uint64_t deadline, whet_error *err);

bool recorder_finish(struct recorder *recorder, struct record_totals *totals,
                     const whet_warnings *warnings, whet_error *err);

const struct perf_events *recorder_events(const struct recorder *recorder);

void recorder_close(struct recorder *recorder);
