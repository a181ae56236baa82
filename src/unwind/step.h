/* SPDX-License-Identifier: MIT
 * Applies a rule: turns a frame's registers into its caller's. */
#pragma once

#include "unwind/unwind.h"

enum step {
    STEP_TAKEN,
    STEP_CUT, /* The step needs memory that was not copied. */
    STEP_LOST,
};

static inline bool stack_holds(const struct unwind_target *target, uint64_t address, size_t size)
{
    uint64_t offset = address - target->stack_start;
    return offset < target->stack.size && size <= target->stack.size - offset;
}

/* Where the copy has `address`, which stack_holds() must have accepted. */
static inline const uint8_t *stack_at(const struct unwind_target *target, uint64_t address)
{
    return target->stack.data + (address - target->stack_start);
}

/* Reads one word. False, with `*out` unchanged, if the copy does not hold it. */
static inline bool stack_read(const struct unwind_target *target, uint64_t address, uint64_t *out)
{
    unsigned size = target->arch->word_size;
    if (!stack_holds(target, address, size))
        return false;
    struct cursor c = cursor_open((whet_bytes){stack_at(target, address), size}, false);
    *out = cursor_uint(&c, size);
    return true;
}

/* Each step changes `registers` in place, and leaves them meaningless unless it is taken. A
 * callee-saved register that is not known is left as 0. */
enum step step_offsets(const struct unwind_target *target, const struct rule *rule,
                       struct registers *registers);
enum step step_general(const struct unwind_target *target, const struct general_rule *rule,
                       struct registers *registers);
enum step step_frame_pointer(const struct unwind_target *target, bool go,
                             struct registers *registers);
enum step step_sigreturn(const struct unwind_target *target, struct registers *registers);

/* Returns through the address at `slot`. Of the other registers, only those in `kept` survive. */
enum step step_return(const struct unwind_target *target, uint64_t slot, uint32_t kept,
                      struct registers *registers);

/* Forgets the registers that are not in the mask `kept`, apart from ALWAYS_KNOWN. */
void registers_keep(struct registers *registers, uint32_t kept);

/* The offset of the frame record from the CFA; false if the rule shows no record. */
bool general_record_offset(const struct arch *arch, const struct general_rule *rule,
                           int64_t *offset);
