/* SPDX-License-Identifier: MIT
 * Records that wait, in order, behind a sample whose stack later samples may yet finish. */
#pragma once

#include "stream/user_stack.h"

/* An unwound sample, or any other record. */
struct perf_held {
    struct perf_held *next;
    struct perf_record record;
    bool unwound; /* Its user frames are in `frames`, in place of those of its chain. */
    bool complete;
    bool waiting;
    uint32_t thread; /* The stitcher's number for it. */
    struct unwind_frame *frames;
    size_t count;
    size_t copied;                     /* How many of the frames came from the stack copy. */
    struct perf_held *earlier_waiting; /* On the same thread. */
    uint64_t serial, earlier_serial;
};

/* Zeroed, it is empty. */
struct perf_backlog {
    struct perf_held *first, *last;
    size_t count, frame_count;
    uint64_t added; /* The serial number of the newest record. */
};

/* Appends a copy that borrows nothing. NULL on failure. */
struct perf_held *perf_backlog_add(struct perf_backlog *backlog, const struct perf_held *held,
                                   whet_error *err);

bool perf_backlog_set_frames(struct perf_backlog *backlog, struct perf_held *held,
                             const struct unwind_frame *frames, size_t count, whet_error *err);

void perf_backlog_drop_first(struct perf_backlog *backlog);
