/* SPDX-License-Identifier: MIT
 * Applies a rule: turns a frame's registers into its caller's. */
#pragma once

#include "unwind/unwind.h"

enum step {
    STEP_TAKEN,
    STEP_CUT, /* The step needs memory that was not copied. */
    STEP_LOST,
};

/* The piece of the target's memory that holds `size` bytes at `address`. It is empty if none does.
 */
struct stack_piece stack_find(const struct unwind_target *target, uint64_t address, size_t size);

/* Reads one word. False, with `*out` unchanged, if the target's memory does not hold it. */
bool stack_read(const struct unwind_target *target, uint64_t address, uint64_t *out);

/* Each step changes `registers` in place, and leaves them meaningless unless it is taken. A
 * callee-saved register that is not known is left as 0. */
enum step step_offsets(const struct unwind_target *target, const struct rule *rule,
                       struct registers *registers);
enum step step_general(const struct unwind_target *target, const struct general_rule *rule,
                       struct registers *registers);
enum step step_frame_pointer(const struct unwind_target *target, bool go,
                             struct registers *registers);
enum step step_sigreturn(const struct unwind_target *target, const struct rule *rule,
                         struct registers *registers);

/* Returns through the address at `slot`. Of the other registers, only those in `kept` survive. */
enum step step_return(const struct unwind_target *target, uint64_t slot, uint32_t kept,
                      struct registers *registers);

/* Forgets the registers that are not in the mask `kept`, apart from ALWAYS_KNOWN. */
void registers_keep(struct registers *registers, uint32_t kept);

/* The offset of the frame record from the CFA; false if the rule shows no record. */
bool general_record_offset(const struct arch *arch, const struct general_rule *rule,
                           int64_t *offset);
