/* SPDX-License-Identifier: MIT
 * Reads the outer part of a stack in one piece, and again at four times the size if the piece was
 * too small.
 */
#include "stream/live_stack.h"

#include "base/clock.h"

enum {
    FIRST_READ = 128 << 10,
    LARGEST_READ = 8 << 20, /* The usual limit of a stack. */
    CHECKED_CALLS = 2,
    /* Callers that change twice within the first time may also come and go unseen between two
     * reads. They are then in doubt until reads have agreed for the second time. */
    QUICK_CHANGE_NANOSECONDS = 50000000,
    LONG_DOUBT_NANOSECONDS = 200000000,
};

/* Whether a walk through the live memory, from where `frames` start, finds the same calls. */
static bool calls_remain(const struct unwind_target *live, struct registers registers,
                         const struct unwind_frame *frames, size_t calls)
{
    struct unwind_frame now[CHECKED_CALLS + 1];
    size_t count;
    unwind_stack(live, &registers, now, calls + 1, &count);
    for (size_t i = 1; i <= calls; i++)
        if (i >= count || now[i].pc != frames[i].pc || now[i].sp != frames[i].sp ||
            now[i].mark != frames[i].mark)
            return false;
    return true;
}

bool live_stack_finish(struct user_stack *stack, const struct unwind_target *target,
                       memory_reader *read, void *context, uint32_t pid, byte_buffer *scratch)
{
    /* The calls near the leaf come and go even while their callers stay. */
    size_t last = stack->count - 1, count;
    size_t calls = last > 4 * (size_t)CHECKED_CALLS ? CHECKED_CALLS : MIN(last, 1U);
    if (target->stack.size == 0)
        return false;
    struct registers inner = stack->innermost;
    unwind_stack(target, &inner, stack->frames, stack->count - calls, &count);
    struct unwind_target live = *target;
    live.stack_start = inner.value[REGISTER_SP];
    for (size_t size = FIRST_READ; size <= LARGEST_READ; size *= 4) {
        whet_error ignored;
        if (!vec_reserve(scratch, size, &ignored))
            return false;
        live.stack =
            (whet_bytes){scratch->data, read(context, pid, live.stack_start, scratch->data, size)};
        if (!calls_remain(&live, inner, stack->frames + last - calls, calls))
            return false;
        struct registers registers = stack->outermost;
        enum unwind_end end =
            unwind_stack(&live, &registers, stack->frames + last, MAX_USER_FRAMES - last, &count);
        if (end == UNWIND_COMPLETE) {
            stack->count = last + count;
            return true;
        }
        if (end == UNWIND_LOST || live.stack.size < size || last + count == MAX_USER_FRAMES)
            return false;
    }
    return false;
}

void caller_changes_note(struct caller_changes *changes)
{
    uint64_t now = clock_now();
    bool quick = now - changes->last < QUICK_CHANGE_NANOSECONDS;
    changes->last = now;
    changes->doubt_until = MAX(changes->doubt_until, now + (quick ? LONG_DOUBT_NANOSECONDS : 0));
}
