/* SPDX-License-Identifier: MIT
 * Finishes an unwound stack from the kernel's frame-pointer chain, or from a live process. */
#include "stream/user_stack.h"

enum {
    /* A live stack is read in one piece, and again at four times the size if more is needed. */
    FIRST_READ = 128 << 10,
    LARGEST_READ = 8 << 20, /* The usual limit of a stack. */
    CHECKED_CALLS = 2,
};

/* Repeats the kernel's walk within the stack copy, from frame pointer `from` until it reaches `to`.
 * Returns the index of the caller of the frame that has `to`, or 0 if the walk never gets there. */
static size_t align_chain(const struct stream_sample *sample, uint64_t from, uint64_t to,
                          const struct unwind_target *target)
{
    const struct arch *arch = target->arch;
    size_t index = 0;
    while (index < sample->depth && !stream_frame_is_mapped_in_process(sample->frames[index]))
        index++;
    for (; index < sample->depth && from != to; index++) {
        uint64_t offset = from + (uint64_t)arch->record_offset - target->stack_start;
        struct cursor c = cursor_open_at(target->stack, offset, false);
        from = cursor_uint(&c, arch->word_size);
        if (c.failed)
            return 0;
    }
    return index < sample->depth ? index + 1 : 0;
}

void user_stack_extend(struct user_stack *stack, const struct unwind_target *target,
                       const struct stream_sample *sample)
{
    const struct registers *inner = &stack->innermost, *outer = &stack->outermost;
    if (!registers_has(inner, REGISTER_FP) || !registers_has(outer, REGISTER_FP))
        return;
    size_t next = align_chain(sample, inner->value[REGISTER_FP], outer->value[REGISTER_FP], target);
    if (next == 0)
        return;
    struct unwind_frame last = stack->frames[stack->count - 1];
    enum unwind_link link = unwind_link_at(target, last.pc, last.exact);
    while (link == UNWIND_LINK_FRAME_POINTER && stack->count < MAX_USER_FRAMES &&
           next < sample->depth) {
        uint64_t pc = unwind_strip_signature(target, sample->frames[next++].address);
        link = unwind_link_at(target, pc, false);
        if (link != UNWIND_LINK_NOT_CODE)
            stack->frames[stack->count++] = (struct unwind_frame){.pc = pc};
    }
    if (link == UNWIND_LINK_OUTERMOST)
        stack->end = UNWIND_COMPLETE;
}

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

bool user_stack_read_live(struct user_stack *stack, const struct unwind_target *target,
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
    live.more_count = 0;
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
