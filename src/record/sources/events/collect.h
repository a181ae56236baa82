/* SPDX-License-Identifier: MIT
 * Empties a processor's rings into the source's output, and leaves out what the pipeline does not
 * need: the unused part of each stack copy, and samples beyond the rate that it should get. */
#pragma once

#include "record/sources/events/census.h"
#include "record/sources/events/fine_clock.h"

/* Picks one sample at random from each run of samples whose chances add up to 1. */
struct thinner {
    double position, pick; /* Within the present run. */
    bool has_picked;
};

/* Set the first members, and leave the others zeroed. */
struct collector {
    const struct attachment *attachment;
    struct fine_clock *fine_clock;
    struct census *census;  /* NULL if threads need not be followed. */
    unsigned short *random; /* For erand48(). */
    unsigned thinning;      /* Keep one sample in this many. */

    uint64_t thinned;
    bool has_begun; /* A change of state has been seen, so a command has started its program. */
    bool saw_gap;

    /* Private. */
    struct thinner coarse, fine;
    uint64_t newest_change;
};

bool collect_changes(struct collector *collector, struct processor *from, byte_buffer *out,
                     whet_error *err);

bool collect_samples(struct collector *collector, struct processor *from, byte_buffer *out,
                     whet_error *err);
