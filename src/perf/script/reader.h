/* SPDX-License-Identifier: MIT
 * Reads the text of `perf script` as a stream. */
#pragma once

#include "perf/script/text.h"
#include "stream/tasks.h"

enum {
    PERF_SCRIPT_START_SIZE = 1 << 17, /* Reaches past the comments of `perf script --header`. */
};

/* Whether an input that starts with these bytes is perf script text. */
bool perf_is_script(whet_bytes start);

/* Gives `sink` the samples, mappings, names, forks, exits and losses, in the text's order. The
 * text's symbols are not passed on. The reader needs the mappings itself, so it applies each record
 * to `tasks`, and every sample comes with its scene. `metadata` starts empty.
 *
 * A line with only a number N means that the next sample occurred N times; that sample is sent
 * once, with `repeats` set to N - 1. If the text gives a sample no period, the period is 1. If it
 * gives no IP, `ip` is the target of the sample's newest branch.
 *
 * A sample has the pid STREAM_NOBODY if the text does not tell its process, or that process's
 * mappings. Its scene then has the mappings of all processes; of two that overlap, the later wins.
 *
 * Where perf printed a frame as a file offset, the reader converts it to an address, if a mapping
 * holds that offset. Without `-F +dso`, several mappings may hold it. The reader then prefers one
 * that puts the frame near a recorded branch, and next the program over its libraries.
 *
 * Dropped lines are reported to `warnings`. Text without a sample is an error. `workers` is as
 * for pool_open(); the sink is called on the calling thread. */
bool perf_script_read(struct input *in, struct perf_metadata *metadata, struct stream_tasks *tasks,
                      struct stream_sink sink, unsigned workers, const whet_warnings *warnings,
                      whet_error *err);
