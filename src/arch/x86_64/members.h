/* SPDX-License-Identifier: MIT
 * The functions of x86-64's descriptor. `struct arch` says what each does. */
#pragma once

#include "arch/arch.h"

bool x86_landmark(const struct elf *binary, uint64_t pc, struct rule *rule);
void x86_infer_rule(const struct elf *binary, uint64_t pc, struct rule *rule);
bool x86_follows_call(const struct elf *binary, uint64_t pc);
uint64_t x86_entry_size(const struct elf *binary);
uint64_t x86_find_main(const struct elf *binary);
struct classified x86_classify(whet_bytes code);
struct frame_clues x86_read_clues(whet_bytes function, size_t offset);
bool x86_next_call(struct call_scan *scan);
bool x86_find_jump_table(const uint8_t *code, const struct classified *in, struct jump_table *out);
struct plt_stub x86_read_plt(const struct elf *elf, uint64_t section, uint64_t got,
                             uint64_t address);
uint64_t x86_follow_jump(const struct elf *elf, uint64_t start, uint64_t end);
