/* SPDX-License-Identifier: MIT
 * The backlog: a queue of records, held up by a sample whose stack later samples may finish. */
#pragma once

#include "stream/space.h"
#include "unwind/unwind.h"

/* What the unwinding filter has found for a record. Zeroed, it leaves the record as it is. */
struct unwound {
    bool is_dropped; /* The filter's user does not want the sample. */
    bool replaces_user_frames, is_whole;
    bool is_waiting; /* The stack is cut, and a later sample may finish it. */
    uint32_t thread; /* The stitcher's number for a sample's thread, or for one that has ended. */
    struct unwind_frame *frames;
    size_t count;
    size_t copied; /* How many of the frames came from the stack copy. */
};

/* Refers to a held record, which is gone once the backlog has passed `serial`. */
struct held_link {
    struct held *held;
    uint64_t serial;
};

struct held {
    struct held *next;
    uint64_t serial;
    struct stream_record record;
    struct unwound unwound;
    struct held_link earlier_waiting; /* The waiting sample before this one on the same thread. */
    uint64_t copied_before;           /* `stream_spaces.copied` when the record was added. */
};

/* The held records, oldest first. Zeroed, it is empty. */
struct backlog {
    struct held *first, *last;
    size_t count, frame_count;
    size_t switch_count; /* How many of the records are context switches. */
    uint64_t last_serial;
};

/* Appends a deep copy of the record, with references to its scene's spaces. NULL on failure. */
struct held *backlog_add(struct backlog *backlog, const struct stream_record *record,
                         const struct unwound *unwound, whet_error *err);

/* Replaces a held record's unwound frames with a copy of `frames`. */
bool backlog_set_frames(struct backlog *backlog, struct held *held,
                        const struct unwind_frame *frames, size_t count, whet_error *err);

/* NULL if the record has left the backlog. */
static inline struct held *backlog_follow(const struct backlog *backlog, struct held_link link)
{
    return backlog->first && link.serial >= backlog->first->serial ? link.held : NULL;
}

void backlog_drop_first(struct backlog *backlog);
