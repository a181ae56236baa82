/* SPDX-License-Identifier: MIT
 * Sampled registers (asm/perf_regs.h), and joining the kernel's chain to an unwound stack.
 */
#include "stream/user_stack.h"

#include "perf/data/chain.h"

/* Each DWARF register's bit in sample_regs_user. On AArch64 it is the register's own number. */
static const uint8_t sampled_as[UNWIND_REGISTER_COUNT] = {0,  3,  2,  1,  4,  5,  6,  7, 16,
                                                          17, 18, 19, 20, 21, 22, 23, 8};

bool perf_sample_registers(const struct perf_event_attr *attr, const struct perf_sample *sample,
                           bool is_aarch64, struct unwind_registers *out)
{
    if (sample->user_abi != PERF_SAMPLE_REGS_ABI_64)
        return false;
    *out = (struct unwind_registers){.exact = true};
    for (unsigned number = 0; number < (is_aarch64 ? UNWIND_AARCH64_NUMBERS : COUNT_OF(sampled_as));
         number++) {
        uint64_t bit = 1ULL << (is_aarch64 ? number : sampled_as[number]);
        if (!(attr->sample_regs_user & bit))
            continue;
        size_t place = (size_t)__builtin_popcountll(attr->sample_regs_user & (bit - 1));
        if (is_aarch64) {
            unwind_set_aarch64_register(out, number, perf_word(sample->user_registers, place));
        } else {
            out->value[number] = perf_word(sample->user_registers, place);
            out->known |= 1U << number;
        }
    }
    return (out->known >> UNWIND_RSP & 1) && (out->known >> UNWIND_RIP & 1);
}

/* Repeats the kernel's walk within the copy, until it is at the outermost unwound frame's record.
 * The chain's next frame is then that one's caller. False if the walk never passes there. */
static bool align_chain(struct perf_chain *chain, uint64_t from, uint64_t to,
                        const struct unwind_target *target)
{
    struct perf_chain_frame frame;
    do {
        if (!perf_chain_next(chain, &frame))
            return false;
    } while (frame.mode != PERF_RECORD_MISC_USER);
    while (from != to) {
        struct cursor c = cursor_open_at(target->stack, from - target->stack_start, false);
        from = cursor_u64(&c);
        if (c.failed || !perf_chain_next(chain, &frame))
            return false;
    }
    return true;
}

void perf_user_stack_extend(struct perf_user_stack *stack, const struct unwind_target *target,
                            const struct perf_record *record)
{
    struct perf_chain chain = perf_chain_open(record);
    const struct unwind_registers *first = &stack->innermost;
    struct unwind_frame last = stack->frames[stack->count - 1];
    if (!((first->known & stack->outermost.known) >> UNWIND_RBP & 1) ||
        !align_chain(&chain, first->value[UNWIND_RBP], stack->outermost.value[UNWIND_RBP], target))
        return;
    enum unwind_link link = unwind_link_at(target, last.pc, last.exact);
    struct perf_chain_frame caller;
    while (link == UNWIND_LINK_FRAME_POINTER && stack->count < PERF_MAX_USER_FRAMES &&
           perf_chain_next(&chain, &caller)) {
        caller.pc = target->is_aarch64 ? unwind_strip_signature(target, caller.pc) : caller.pc;
        link = unwind_link_at(target, caller.pc, false);
        if (link != UNWIND_LINK_NOT_CODE)
            stack->frames[stack->count++] = (struct unwind_frame){.pc = caller.pc};
    }
    if (link == UNWIND_LINK_OUTERMOST)
        stack->end = UNWIND_COMPLETE;
}
