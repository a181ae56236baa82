/* SPDX-License-Identifier: MIT
 * What a source of samples counts over a whole recording. */
#pragma once

#include "runahead/runahead.h"

enum {
    TRACE_NAMED_INSTRUCTIONS = 32,
};

/* Of a source that pauses threads. Times are in nanoseconds. */
struct trace_totals {
    uint64_t stops;       /* Only those that were made for a sample. */
    uint64_t paused, ran; /* The threads' time in those stops, and between them. */
    uint64_t bursts, branches;
    uint64_t ends[RUNAHEAD_END_COUNT]; /* Bursts, by why they ended. */
    uint64_t dropped; /* Stops in a system call or a restartable sequence, which gave no burst. */
    struct trace_instruction {
        uint64_t count;
        char name[24];
    } unsupported[TRACE_NAMED_INSTRUCTIONS]; /* The first kinds that ended a burst. */
};

struct source_totals {
    uint64_t counted;    /* The first event's count, sampled or not; 0 if that is unknown. */
    bool was_ring_full;  /* If not, a larger `ring_size` would have saved no sample. */
    bool pauses_threads; /* Then `overhead` set the rate, and running ahead found any branches. */
    struct trace_totals trace;
};
