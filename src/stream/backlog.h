/* SPDX-License-Identifier: MIT
 * The backlog: a queue of records, held up by a sample that waits to be stitched. */
#pragma once

#include "stream/space.h"
#include "unwind/unwind.h"

struct source_frame_at {
    uint64_t host;    /* The index of a native frame, among the user frames. */
    uint64_t address; /* As in a `struct stream_frame`. */
    /* If the walk ended before the host, `host` is the number of frames, and this an address in the
     * host's function. */
    uint64_t lost_host;
};

/* The source frames of one stack, innermost first. */
typedef VEC(struct source_frame_at) source_frame_list;

/* What the unwinding filter has found for a record. Zeroed, it leaves the record as it is. */
struct unwound {
    bool is_dropped; /* The filter's user does not want the sample. */
    bool replaces_user_frames, is_whole;
    /* Set if the stack is cut, and waits for what later samples and reads will show. */
    struct stitched_thread *waits_in;
    struct unwind_frame *frames;
    size_t count;
    size_t copied; /* How many of the frames came from the stack copy. */
    const struct source_frame_at *sources;
    size_t source_count;
};

struct held {
    struct held *next;
    struct stream_record record;
    struct unwound unwound;
    uint64_t copied_before; /* `stream_spaces.copied` when the record was added. */
};

/* The held records, oldest first. Zeroed, it is empty. */
struct backlog {
    struct held *first, *last;
    size_t count, frame_count;
    size_t switch_count; /* How many of the records are context switches. */
};

/* Appends a deep copy of the record, with references to its scene's spaces. NULL on failure. */
struct held *backlog_add(struct backlog *backlog, const struct stream_record *record,
                         const struct unwound *unwound, whet_error *err);

void backlog_drop_first(struct backlog *backlog);
