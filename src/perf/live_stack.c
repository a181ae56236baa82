/* SPDX-License-Identifier: MIT
 * Reads the outer stack in one piece, and again at four times the size if that was too little. */
#include "perf/live_stack.h"

enum {
    FIRST_READ = 128 << 10,
    LARGEST_READ = 8 << 20, /* The usual limit of a stack. */
    /* Below a frame's stack pointer: the return address, and what its callee pushed first. */
    CALL_SLOTS_SIZE = 7 * 8,
    CHECKED_FRAMES = 3,
};

/* Whether `now` still has what the copy has for each call of `frames`. */
static bool calls_remain(const struct unwind_frame *frames, size_t count,
                         const struct unwind_target *then, const struct unwind_target *now)
{
    for (size_t i = 1; i < count; i++) {
        uint64_t size = MIN(frames[i].sp - frames[i - 1].sp, (uint64_t)CALL_SLOTS_SIZE);
        struct cursor a =
            cursor_open_at(then->stack, frames[i].sp - size - then->stack_start, false);
        struct cursor b = cursor_open_at(now->stack, frames[i].sp - size - now->stack_start, false);
        if (!bytes_equal(cursor_take(&a, size), cursor_take(&b, size)) || a.failed || b.failed)
            return false;
    }
    return true;
}

bool perf_live_stack_finish(struct perf_user_stack *stack, const struct unwind_target *target,
                            perf_memory_reader *read, void *context, uint32_t pid,
                            byte_buffer *scratch)
{
    size_t checked = MIN(stack->count, (size_t)CHECKED_FRAMES), last = stack->count - 1;
    const struct unwind_frame *overlap = stack->frames + stack->count - checked;
    struct unwind_target live = *target;
    live.stack_start = overlap[0].sp;
    for (size_t size = FIRST_READ; size <= LARGEST_READ; size *= 4) {
        whet_error ignored;
        if (!vec_reserve(scratch, size, &ignored))
            return false;
        live.stack =
            (whet_bytes){scratch->data, read(context, pid, live.stack_start, scratch->data, size)};
        if (!calls_remain(overlap, checked, target, &live))
            return false;
        struct unwind_registers registers = stack->outermost;
        size_t count;
        enum unwind_end end = unwind_stack(&live, &registers, stack->frames + last,
                                           PERF_MAX_USER_FRAMES - last, &count);
        if (end == UNWIND_COMPLETE) {
            stack->count = last + count;
            return true;
        }
        if (end == UNWIND_LOST || live.stack.size < size || last + count == PERF_MAX_USER_FRAMES)
            return false;
    }
    return false;
}
