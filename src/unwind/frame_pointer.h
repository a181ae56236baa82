/* SPDX-License-Identifier: MIT
 * Recovers the frame pointer of a thread that was not stopped, for the first frame that needs it.
 * Every later frame has it from the stack. */
#pragma once

#include "unwind/unwind.h"

/* The thread's process, as far as it can be read. */
struct stack_memory {
    size_t (*read)(const void *context, uint64_t address, void *out, size_t size);
    const void *context;
    uint64_t stack_end; /* Nothing from here on is of the stack. */
};

/* Sets the frame pointer in `registers` if the frame keeps one, and if the evidence leaves only one
 * value for it. The code of the function usually fixes the size of its frame. With `may_search`,
 * the record of a frame of another kind is looked for on the stack. The target's stack is not used.
 */
bool frame_pointer_recover(const struct stack_memory *memory, const struct unwind_target *target,
                           bool may_search, struct registers *registers, whet_error *err);
