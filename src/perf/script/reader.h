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
 * A sample that follows a line with only a count is given once, with the count less one as its
 * `repeats`. Its period is 1 if the text has none. Its `ip` is the target of its newest branch if
 * the text has none.
 *
 * A sample has the pid STREAM_NOBODY if the text does not tell its process, or that process's
 * mappings. Its scene then has the mappings of all processes; of two that overlap, the later wins.
 *
 * Frames have absolute addresses. Where perf printed offsets in files, they are placed in the
 * mappings, and stay as they are if no mapping holds them. Without `-F +dso`, several mappings may
 * hold an offset. The branches then decide, or else the program is preferred to its libraries.
 *
 * `warnings` hears which lines were dropped. Text without a sample is an error. */
bool perf_script_read(struct input *in, struct perf_metadata *metadata, struct stream_tasks *tasks,
                      struct stream_sink sink, const whet_warnings *warnings, whet_error *err);
