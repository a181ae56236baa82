/* SPDX-License-Identifier: MIT
 * Reads perf.data, from a file or a pipe, as a stream. */
#pragma once

#include "base/input.h"
#include "perf/data/metadata.h"
#include "stream/ahead.h"

/* Whether an input that starts with these bytes is perf.data. */
bool perf_is_data(whet_bytes start);

/* Gives `sink` the records in time order, and fills in `metadata`, which starts empty. Mappings
 * carry their build ids, wherever the file keeps them. A sample that holds the values of a group of
 * counters is given once for each counter that moved, with the difference as its period.
 *
 * From a damaged or unfinished input, the sound records are still read. Dropped records, losses,
 * throttling and whatever whet's recorder warned of are reported to `warnings`. */
bool perf_read(struct input *in, struct perf_metadata *metadata, struct stream_sink sink,
               const whet_warnings *warnings, whet_error *err);

/* perf_read() through an unwinding filter to `options.sink`. `options.header` need not be set.
 * With a `pool`, which may be NULL, the sink may run on another thread. */
bool perf_read_unwound(struct input *in, struct perf_metadata *metadata,
                       struct unwinding_options options, struct pool *pool,
                       const whet_warnings *warnings, whet_error *err);
