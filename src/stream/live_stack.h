/* SPDX-License-Identifier: MIT
 * Finishes a cut stack from the memory of a process that is still running.
 *
 * Some outer frames are in no sample's copy: those behind a frame that is larger than the copy, and
 * those of a thread that has been deep for the whole recording. The memory is some milliseconds
 * newer than the sample, so it is used only if it still holds the sample's outermost calls. */
#pragma once

#include "stream/user_stack.h"

/* Reads a process's memory, and returns how many bytes could be read. */
typedef size_t memory_reader(void *context, uint32_t pid, uint64_t address, void *out, size_t size);

/* `target` has the sample's stack copy. False leaves the stack as it was. `scratch` holds the
 * memory that is read, and can be used again for the next call. */
bool live_stack_finish(struct user_stack *stack, const struct unwind_target *target,
                       memory_reader *read, void *context, uint32_t pid, byte_buffer *scratch);

/* When a thread's callers were found to have changed behind frames that stayed the same. Zeroed,
 * they never were. Times are on CLOCK_MONOTONIC. */
struct caller_changes {
    uint64_t last;
    uint64_t doubt_until; /* A sample from before this time may have had either set of callers. */
};

void caller_changes_note(struct caller_changes *changes);
