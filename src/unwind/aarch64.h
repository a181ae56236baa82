/* SPDX-License-Identifier: MIT
 * What is AArch64's own in a walk (its ABI's "DWARF for the Arm 64-bit Architecture", and Linux's
 * arch/arm64/kernel/signal.c). Its frame record is laid out as that of x86-64. */
#pragma once

#include "base/arena.h"
#include "unwind/step.h"

/* For a function that has saved nothing. */
extern const struct general_rule aarch64_leaf;

/* Where a register with that DWARF number is kept; UNWIND_REGISTER_COUNT if it is not. */
unsigned aarch64_slot(uint64_t number);

/* Makes a general rule from a row, or leaves `rule` alone and is false if memory runs out. */
bool aarch64_compile_row(struct arena *arena, const whet_cfi_row *row, const whet_cfi_cie *cie,
                         uint64_t pc, struct rule *rule);

/* Gives the rule that the code at `pc` has whatever its CFI says, or is false. */
bool aarch64_landmark(const struct elf *binary, uint64_t pc, struct rule *rule);

/* The rule for code without CFI. */
void aarch64_guess_rule(const struct elf *binary, uint64_t pc, struct rule *rule);

/* The offset from the CFA of the frame's record of x29 and x30; false if it has none. */
bool aarch64_record_offset(const struct general_rule *rule, int64_t *offset);

bool aarch64_follows_call(const struct elf *binary, uint64_t pc);

bool aarch64_is_at_signal_frame(const struct unwind_target *target,
                                const struct unwind_registers *registers);

enum step aarch64_step_sigreturn(const struct unwind_target *target,
                                 struct unwind_registers *registers);
