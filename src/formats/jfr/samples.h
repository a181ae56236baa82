/* SPDX-License-Identifier: MIT
 * Adds the events of one Flight Recorder chunk to a profile, as samples. */
#pragma once

#include "formats/jfr/measure.h"
#include "formats/load.h"

/* The caller sets `profile` and zeroes the rest. */
struct jfr_samples {
    struct profile *profile;
    uint64_t kept, out_of_range; /* Samples that were added, and that the time range excluded. */
    uint64_t sleeping;           /* Kept samples of sleeping threads. */
    const whet_jfr_type
        *best_type;          /* The chunk's highest ranked type of event, if any is ranked. */
    struct jfr_measure best; /* What `best_type` measures. */
    whet_bytes command; /* The JVM's main class and its arguments. It borrows from the chunk. */
};

/* `start` is when the recording started, in nanoseconds since 1970. */
bool jfr_samples_add(struct jfr_samples *samples, struct jfr_chunk *chunk,
                     const struct load_options *options, int64_t start, whet_error *err);
