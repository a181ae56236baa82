/* SPDX-License-Identifier: MIT
 * Finishes a stack that a short copy cut off, from the callers seen on the same thread before and
 * after it. A caller that was seen at another time is only a candidate. It is taken if:
 *
 * - its callee has the same signature, and that signature has had no other caller; or
 * - it was seen both before and after the sample with no other in between, and either with the same
 *   pointers in its saved registers, or where the code can make the call only once; or
 * - it is the only caller ever seen at the place, and the code has no rival to it, or none that
 *   can have run between the sightings before and after the sample.
 *
 * The first caller that none of these supports ends the stack. */
#pragma once

#include "unwind/sightings.h"

/* The frames of a sample, innermost first, with room for more. */
struct cut_stack {
    struct unwind_frame *frames;
    size_t count, capacity;
    uint64_t time;
    /* The callers that are known only by their pcs, such as those of a frame-pointer chain. */
    const struct unwind_frame *chain;
    size_t chain_count;
};

/* Appends the callers that are sure, and returns whether they reach the root. */
bool stitch_finish(struct sightings *sightings, const struct unwind_target *target,
                   struct cut_stack *stack);

/* Finishes a stack that a frame-pointer chain has brought to the thread's start-up code, or returns
 * false. The chain gives no stack pointers, but such code has only one caller. */
bool stitch_finish_start_up(const struct sightings *sightings, const struct unwind_target *target,
                            struct cut_stack *stack);
