/* SPDX-License-Identifier: MIT
 * The user frames of one sample while it is being unwound, and the frame-pointer chain. */
#pragma once

#include "stream/stream.h"
#include "unwind/unwind.h"

enum {
    MAX_USER_FRAMES = 7000, /* With the kernel's frames, this many fit a record of perf.data. */
};

struct user_stack {
    size_t count;
    enum unwind_end end;
    struct registers innermost; /* As sampled. */
    struct registers outermost; /* Of the last frame that came from the stack copy. */
    struct unwind_frame frames[MAX_USER_FRAMES];
};

/* Continues a stack that `target`'s copy left unfinished, and returns whether it reaches the root.
 * The sample's own frames, which the kernel found by following frame pointers, are put after the
 * stack's for as long as they can be trusted. They have no stack pointer, and only `*count` counts
 * them. */
bool user_stack_extend(struct user_stack *stack, const struct unwind_target *target,
                       const struct stream_sample *sample, size_t *count);
