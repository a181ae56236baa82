/* SPDX-License-Identifier: MIT
 * Reads the text of `perf script` as a sample stream. */
#pragma once

#include "base/input.h"
#include "perf/data/metadata.h"
#include "perf/data/record.h"

enum {
    PERF_SCRIPT_START_SIZE = 1 << 17, /* Reaches past the comments of `perf script --header`. */
};

/* Whether an input that starts with these bytes is such text. */
bool perf_is_script(whet_bytes start);

/* Gives `sink` the samples, mappings, names, forks, exits and losses, in the text's order. The
 * text's symbols are not passed on. `metadata` starts empty, and knows each record's event by the
 * time the sink gets it; an event's `sample_type` has the fields that its samples have had so far.
 *
 * A sample that follows a line with only a count is given once, with the count less one as its
 * `repeats`. Without a period it has 1, and without an address that of its newest branch's target.
 *
 * A sample whose process the text does not tell, or tells no mappings of, has the pid PERF_NOBODY.
 * The sink is given every mapping for that pid too, before it is needed, so stream/tasks.h finds
 * them; where those of two processes overlap, the later one holds.
 *
 * Call chains have PERF_CONTEXT_* markers and absolute addresses. Where perf printed file offsets,
 * they are placed in the mappings, and stay as they are if none holds them. Without `-F +dso`
 * several may: then the branches decide, or else the program is preferred to its libraries.
 *
 * `warnings` hears which lines were dropped. Text without a sample is an error. */
bool perf_script_read(struct input *in, struct perf_metadata *metadata, struct perf_sink sink,
                      const whet_warnings *warnings, whet_error *err);
