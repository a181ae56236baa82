/* SPDX-License-Identifier: MIT
 * What a program's code allows its stacks to be. Frames are listed innermost first. */
#pragma once

#include "unwind/unwind.h"

/* How many of the frames follow from the first by calls that can lead to their callees: directly,
 * through a stub, or by tail calls. An indirect call can lead anywhere. Memory that holds what is
 * left of several stacks usually fails this where they meet. */
size_t calls_count_connected(const struct unwind_target *target, const struct unwind_frame *frames,
                             size_t count);

enum __attribute__((packed)) rivalry {
    RIVAL_NOT_SOUGHT,
    RIVAL_FOUND,
    RIVAL_NONE_NEARBY, /* The binary is too large for all of it to be searched. */
    RIVAL_NONE,
};

/* Looks for a rival to `frames[1]`: another call that leaves the function of `frames[0]` at the
 * very same address on the stack, and that comes from one of the other frames, directly or through
 * a few functions. `count` is at least 2. */
enum rivalry calls_find_rival(const struct unwind_target *target, const struct unwind_frame *frames,
                              size_t count);

/* Whether the frame may make its call more than once before it returns. */
bool call_may_repeat(const struct unwind_target *target, const struct unwind_frame *frame);
