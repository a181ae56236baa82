/* SPDX-License-Identifier: MIT
 * Finishes stacks that a short copy cut off, from the whole stacks seen on the same thread.
 *
 * A cut stack is joined to a known stack only where the two overlap and agree: the same return
 * addresses in the same stack slots. A frame seen with different callers is not used to join. */
#pragma once

#include "base/memory.h"
#include "base/table.h"
#include "unwind/unwind.h"

/* The stacks seen so far. It starts zeroed, and forgets the oldest to stay within a few MiB. */
struct stitcher {
    VEC(struct stitch_node) nodes;
    VEC(struct stitch_thread) threads; /* Those that have not ended, by their numbers. */
    uint32_t last_number;
    struct stitch_index {
        struct table table;
        VEC(struct stitch_entry) entries;
    } indexes[2]; /* By place, and by place and mark. */
    size_t limit;
};

/* Gives a thread its number, which is never 0. The thread needs a new number after an exec. */
bool stitch_add_thread(struct stitcher *stitcher, uint32_t *thread, whet_error *err);

/* Forgets the thread, and lets its last stack be forgotten. An unknown number is ignored. */
void stitch_end_thread(struct stitcher *stitcher, uint32_t thread);

/* Whether `frames[0]` was last seen with callers that differ from those in this whole stack. */
bool stitch_contradicts(const struct stitcher *stitcher, uint32_t thread,
                        const struct unwind_frame *frames, size_t count);

/* Remembers a whole stack, innermost frame first. */
bool stitch_learn(struct stitcher *stitcher, uint32_t thread, const struct unwind_frame *frames,
                  size_t count, whet_error *err);

/* Whether the frame, with its saved registers, has been seen with different callers. */
bool stitch_is_ambiguous(const struct stitcher *stitcher, uint32_t thread,
                         const struct unwind_frame *frame);

enum stitch_proof {
    STITCH_SAME_CALLS, /* The overlapping frames also saved the same registers. */
    STITCH_SAME_PATH,  /* The saved registers may differ, but the overlap is long. */
};

/* Appends the callers of the last frame, if they are known and fit. */
bool stitch_finish(const struct stitcher *stitcher, uint32_t thread, enum stitch_proof proof,
                   struct unwind_frame *frames, size_t *count, size_t capacity);

/* Like stitch_finish(), for a stack that ends in the thread's start-up code. Such code has only one
 * caller, so the last frame needs no stack pointer. */
bool stitch_finish_start_up(const struct stitcher *stitcher, uint32_t thread,
                            struct unwind_frame *frames, size_t *count, size_t capacity);

void stitch_free(struct stitcher *stitcher);
