/* SPDX-License-Identifier: MIT
 * What the tracer counts. */
#pragma once

#include "runahead/runahead.h"

enum {
    TRACE_NAMED_INSTRUCTIONS = 32,
};

struct trace_totals {
    uint64_t stops;       /* For samples. */
    uint64_t paused, ran; /* By the threads, in nanoseconds: in those stops, and between them. */
    uint64_t bursts, branches;
    uint64_t ends[RUNAHEAD_END_COUNT];
    uint64_t dropped; /* Stops in a system call or a restartable sequence, which gave no burst. */
    struct trace_instruction {
        uint64_t count;
        char name[24];
    } unsupported[TRACE_NAMED_INSTRUCTIONS]; /* The first kinds that ended a burst. */
};
