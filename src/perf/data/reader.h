/* SPDX-License-Identifier: MIT
 * Reads perf.data, from a file or a pipe, as a sample stream. */
#pragma once

#include "base/input.h"
#include "perf/data/metadata.h"
#include "perf/data/record.h"

/* Whether an input that starts with these bytes is perf.data. */
bool perf_is_data(whet_bytes start);

/* Gives `sink` the records that matter, in time order. Mappings carry their build ids, wherever the
 * file keeps them. A sample that holds the values of a group of counters is given once for each
 * counter that moved, with the difference as its period. `metadata` starts empty; it knows each
 * record's event by the time the sink gets it, and the events' names by the end.
 *
 * A damaged or unfinished input gives what is sound in it, and `warnings` hears what was dropped.
 * It also hears of throttling, whose records the sink does not get.
 */
bool perf_read(struct input *in, struct perf_metadata *metadata, struct perf_sink sink,
               const whet_warnings *warnings, whet_error *err);
