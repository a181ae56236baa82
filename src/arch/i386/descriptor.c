/* SPDX-License-Identifier: MIT
 * The descriptor of 32-bit x86 (System V i386 psABI, and Linux's struct user_regs_struct32 and
 * struct sigcontext_32). */
#include "arch/x86_64/x86.h"

/* Callees preserve only four general registers, so two segment registers fill those indexes. */
static const struct arch_register registers[] = {
    {5, 6, 5, 6},    /* ebp */
    {3, 1, 0, 8},    /* ebx */
    {6, 4, 3, 5},    /* esi */
    {7, 5, 4, 4},    /* edi */
    {44, 14, 9, 1},  /* fs */
    {45, 15, 10, 0}, /* gs */
    {4, 7, 15, 7},   /* esp */
    {8, 8, 12, 14},  /* eip */
    {0, 0, 6, 11},   /* eax */
    {1, 2, 1, 10},   /* ecx */
    {2, 3, 2, 9},    /* edx */
};

static const struct rule first_rule = {
    .cfa_offset = 4, .cfa_register = REGISTER_SP, .depth = 1, .kind = RULE_INFERRED, .exact = true};

/* orig_eax; eax; and ebx, ecx, edx, esi, edi and ebp. */
static const struct arch_system_call system_call = {.number = 11,
                                                    .result = 6,
                                                    .arguments = {0, 1, 2, 3, 4, 5},
                                                    .entry_number = 6,
                                                    .exec_number = 11,
                                                    .code = {0xcd, 0x80}};

const struct arch arch_i386 = {
    .name = "i386",
    .alias = "i686",
    .title = "i386",
    .elf_machine = EM_386,
    .word_size = 4,
    .registers = registers,
    .register_count = COUNT_OF(registers),
    .status_words = 17,
    .signal_context = 12 + 128, /* After the handler's arguments and a siginfo. */
    .signal_registers = 12 + 128 + 20,
    .first_rule = &first_rule,
    .landmark = x86_landmark,
    .infer_rule = x86_infer_rule,
    .infer_generated_rule = i386_infer_generated_rule,
    .call_before = x86_call_before,
    .entry_size = x86_entry_size,
    .classify = i386_classify,
    .spell = i386_spell,
    .skim = i386_skim,
    .read_clues = i386_read_clues,
    .next_call = x86_next_call,
    .lock_prefix = 0xf0,
    .read_plt = x86_read_plt,
    .ifunc_relocation = R_386_IRELATIVE,
    .addends_in_place = true,
    .system_call = &system_call,
};
