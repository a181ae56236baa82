/* SPDX-License-Identifier: MIT
 * The descriptors of x86-64 and its 32-bit ABI, x32 (System V x86-64 psABI, and Linux's struct
 * user_regs_struct and struct sigcontext). */
#include "arch/x86_64/x86.h"

static const struct arch_register registers[] = {
    {6, 6, 4, 10},   /* rbp */
    {3, 1, 5, 11},   /* rbx */
    {12, 20, 3, 4},  /* r12 */
    {13, 21, 2, 5},  /* r13 */
    {14, 22, 1, 6},  /* r14 */
    {15, 23, 0, 7},  /* r15 */
    {7, 7, 19, 15},  /* rsp */
    {16, 8, 16, 16}, /* rip */
    {0, 0, 10, 13},  /* rax */
    {2, 2, 11, 14},  /* rcx */
    {1, 3, 12, 12},  /* rdx */
    {4, 4, 13, 9},   /* rsi */
    {5, 5, 14, 8},   /* rdi */
    {8, 16, 9, 0},   /* r8 */
    {9, 17, 8, 1},   /* r9 */
    {10, 18, 7, 2},  /* r10 */
    {11, 19, 6, 3},  /* r11 */
};

static const struct rule first_rule = {
    .cfa_offset = 8, .cfa_register = REGISTER_SP, .depth = 1, .kind = RULE_OFFSETS, .exact = true};

/* orig_rax; rax; rdi, rsi, rdx, r10, r8 and r9; and fs_base. */
static const struct arch_system_call system_call = {.number = 15,
                                                    .result = 10,
                                                    .arguments = {14, 13, 12, 7, 9, 8},
                                                    .entry_number = 10,
                                                    .thread_pointer = 21,
                                                    .exec_number = 59,
                                                    .red_zone = 128,
                                                    .code = {0x0f, 0x05}};

const struct arch arch_x86_64 = {
    .name = "x86_64",
    .title = "x86-64",
    .elf_machine = EM_X86_64,
    .word_size = 8,
#ifdef __x86_64__
    .is_host = true,
#endif
    .narrow = &arch_i386,
    .registers = registers,
    .register_count = COUNT_OF(registers),
    .status_words = 27,
    .unwinds_go = true,
    .signal_registers = 40, /* The offset of uc_mcontext. */
    .first_rule = &first_rule,
    .landmark = x86_landmark,
    .infer_rule = x86_infer_rule,
    .infer_generated_rule = x86_infer_generated_rule,
    .call_before = x86_call_before,
    .entry_size = x86_entry_size,
    .find_main = x86_find_main,
    .classify = x86_classify,
    .spell = x86_spell,
    .skim = x86_skim,
    .read_clues = x86_read_clues,
    .measure_frame = x86_measure_frame,
    .takes_address = x86_takes_address,
    .next_call = x86_next_call,
    .find_jump_table = x86_find_jump_table,
    .lock_prefix = 0xf0,
    .read_plt = x86_read_plt,
    .ifunc_relocation = R_X86_64_IRELATIVE,
    .follow_jump = x86_follow_jump,
    .system_call = &system_call,
};

const struct arch arch_x32 = {
    .name = "x32",
    .title = "x32",
    .elf_machine = EM_X86_64,
    .word_size = 4,
    .read_plt = x86_read_plt,
    .ifunc_relocation = R_X86_64_IRELATIVE,
    .follow_jump = x86_follow_jump,
};
