/* SPDX-License-Identifier: MIT
 * Finishes an unwound stack from the kernel's frame-pointer chain. */
#include "stream/user_stack.h"

#include "unwind/step.h"

/* Repeats the kernel's walk within the stack copy, from frame pointer `from` until it reaches `to`.
 * Returns the index of the caller of the frame that has `to`, or 0 if the walk never gets there. */
static size_t align_chain(const struct stream_sample *sample, uint64_t from, uint64_t to,
                          const struct unwind_target *target)
{
    const struct arch *arch = target->arch;
    size_t index = 0;
    while (index < sample->depth && sample->frames[index].kind != STREAM_FRAME_NATIVE)
        index++;
    for (; index < sample->depth && from != to; index++) {
        if (!stack_read(target, from + (uint64_t)arch->record_offset, &from))
            return 0;
    }
    return index < sample->depth ? index + 1 : 0;
}

bool user_stack_extend(struct user_stack *stack, const struct unwind_target *target,
                       const struct stream_sample *sample, size_t *count)
{
    *count = stack->count;
    const struct registers *inner = &stack->innermost, *outer = &stack->outermost;
    if (!registers_has(inner, REGISTER_FP) || !registers_has(outer, REGISTER_FP))
        return false;
    size_t next = align_chain(sample, inner->value[REGISTER_FP], outer->value[REGISTER_FP], target);
    if (next == 0)
        return false;
    struct unwind_frame last = stack->frames[stack->count - 1];
    enum unwind_link link = unwind_link_at(target, last.pc, last.exact);
    while (link == UNWIND_LINK_FRAME_POINTER && *count < MAX_USER_FRAMES && next < sample->depth) {
        uint64_t pc = unwind_strip_signature(target, sample->frames[next++].address);
        link = unwind_link_at(target, pc, false);
        if (link != UNWIND_LINK_NOT_CODE)
            stack->frames[(*count)++] = (struct unwind_frame){.pc = pc};
    }
    return link == UNWIND_LINK_OUTERMOST;
}
