/* SPDX-License-Identifier: MIT
 * Applies a rule: turns a frame's registers into its caller's. */
#pragma once

#include "base/bytes.h"
#include "unwind/rule.h"

enum step {
    STEP_TAKEN,
    STEP_CUT, /* It needs memory that was not copied. */
    STEP_LOST,
};

static inline bool stack_holds(const struct unwind_target *target, uint64_t address, size_t size)
{
    uint64_t offset = address - target->stack_start;
    return offset < target->stack.size && size <= target->stack.size - offset;
}

/* The copy of an address that the stack holds. */
static inline const uint8_t *stack_at(const struct unwind_target *target, uint64_t address)
{
    return target->stack.data + (address - target->stack_start);
}

static inline bool stack_read(const struct unwind_target *target, uint64_t address, uint64_t *out)
{
    if (!stack_holds(target, address, sizeof *out))
        return false;
    memcpy(out, stack_at(target, address), sizeof *out);
    return true;
}

/* Each changes `registers` in place; unless the step is taken, they are then meaningless. A
 * register that is not known is left as 0 if it is one that callees preserve. */
enum step step_offsets(const struct unwind_target *target, const struct rule *rule,
                       struct unwind_registers *registers);
enum step step_general(const struct unwind_target *target, const struct general_rule *rule,
                       struct unwind_registers *registers);
enum step step_frame_pointer(const struct unwind_target *target, bool go,
                             struct unwind_registers *registers);
enum step step_sigreturn(const struct unwind_target *target, struct unwind_registers *registers);

/* Returns through the address at `slot`. Of the other registers, only those in `kept` survive. */
enum step step_return(const struct unwind_target *target, uint64_t slot, uint32_t kept,
                      struct unwind_registers *registers);

/* Keeps only what is known of the registers in `kept`. */
void registers_keep(struct unwind_registers *registers, uint32_t kept);
