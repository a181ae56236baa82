/* SPDX-License-Identifier: MIT
 * Finishes a cut stack from the memory of a process that is still running.
 *
 * Some outer stacks are in no sample: those behind a frame that is larger than the copy, and those
 * of a thread that has been deep for as long as we have watched. The memory is some milliseconds
 * newer than the sample, so it is used only if it still holds the sample's outermost calls. */
#pragma once

#include "stream/user_stack.h"

typedef size_t perf_memory_reader(void *context, uint32_t pid, uint64_t address, void *out,
                                  size_t size);

/* `target` has the sample's copy. False leaves the stack as it was. `scratch` is for reuse. */
bool perf_live_stack_finish(struct perf_user_stack *stack, const struct unwind_target *target,
                            perf_memory_reader *read, void *context, uint32_t pid,
                            byte_buffer *scratch);

/* When a thread's callers were last found to have changed behind frames that stayed the same.
 * Zeroed, they never were. Times are on CLOCK_MONOTONIC. */
struct perf_caller_changes {
    uint64_t last;
    uint64_t doubt_until; /* A sample from before this may have had either set of callers. */
};

void perf_caller_changes_note(struct perf_caller_changes *changes);
