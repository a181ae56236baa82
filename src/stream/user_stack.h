/* SPDX-License-Identifier: MIT
 * The user frames of one sample while it is being unwound, and two ways to finish a cut stack. */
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

/* Continues a stack that `target`'s copy left unfinished. The sample's own frames, which the kernel
 * found by following frame pointers, are added for as long as they can be trusted. The added frames
 * have no stack pointer. */
void user_stack_extend(struct user_stack *stack, const struct unwind_target *target,
                       const struct stream_sample *sample);

/* Reads a process's memory, and returns how many bytes could be read. */
typedef size_t memory_reader(void *context, uint32_t pid, uint64_t address, void *out, size_t size);

/* Finishes a cut stack from the memory of a process that is still running. Some outer frames are in
 * no sample's copy: those behind a frame that is larger than the copy, and those of a thread that
 * has been deep for the whole recording. The memory is some milliseconds newer than the sample, so
 * it is used only if it still holds the sample's outermost calls. False leaves the stack as it was.
 * `target` has the sample's stack copy. `scratch` takes the memory, and can serve the next call. */
bool user_stack_read_live(struct user_stack *stack, const struct unwind_target *target,
                          memory_reader *read, void *context, uint32_t pid, byte_buffer *scratch);
