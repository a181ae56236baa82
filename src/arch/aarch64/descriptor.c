/* SPDX-License-Identifier: MIT
 * The descriptor of AArch64 ("DWARF for the Arm 64-bit Architecture", and Linux's
 * arch/arm64/kernel/signal.c). */
#include "arch/aarch64/members.h"

enum {
    /* From the stack pointer: a siginfo, the start of a ucontext, and the fault's address. */
    SIGNAL_REGISTERS = 128 + 176 + 8,
};

/* Every numbering has x0 to x30, SP and then the pc. */
#define X(number) {number, number, number, number}

/* x11 and x12 hold the CFA while a large frame is probed. */
static const struct arch_register registers[] = {
    X(29), X(19), X(20), X(21), X(22), X(23), X(31), X(32), X(30), X(11), X(12),
};

static const whet_cfi_rule in_link = {
    .column = REGISTER_PC, .kind = WHET_CFI_REGISTER, .source = REGISTER_LINK};
static const struct general_rule leaf = {.cfa.column = REGISTER_SP, .count = 1, .rules = &in_link};

/* The vDSO's CFI for the signal trampoline gives only the frame pointer's chain, or nothing. */
static bool landmark(const struct elf *binary, uint64_t pc, struct rule *rule)
{
    const uint32_t load_number = 0xd2801168, call_kernel = 0xd4000001; /* mov x8, #139; svc #0 */
    if (rule->exact && aarch64_instruction(elf_bytes_at(binary, pc)) == call_kernel)
        pc -= 4;
    if (aarch64_instruction(elf_bytes_at(binary, pc)) != load_number ||
        aarch64_instruction(elf_bytes_at(binary, pc + 4)) != call_kernel)
        return false;
    rule->kind = RULE_SIGRETURN;
    rule->exact = rule->returnable = true;
    return true;
}

/* The PLT has no CFI, and its entries make no frame. */
static void infer_rule(const struct elf *binary, uint64_t pc, struct rule *rule)
{
    const struct elf_section *plt = elf_find_section(binary, ".plt");
    if (rule->exact && plt && pc - plt->address < plt->size) {
        rule->kind = RULE_GENERAL;
        rule->general = &leaf;
    }
}

static bool follows_call(const struct elf *binary, uint64_t pc)
{
    return branch_is_call(aarch64_classify(elf_bytes_at(binary, pc - 4)).kind);
}

const struct arch arch_aarch64 = {
    .name = "aarch64",
    .alias = "arm64",
    .title = "AArch64",
    .elf_machine = EM_AARCH64,
    .word_size = 8,
#ifdef __aarch64__
    .is_host = true,
#endif
    .registers = registers,
    .register_count = COUNT_OF(registers),
    .status_words = 33,
    .has_link = true,
    .record_floats = true,
    .signal_registers = SIGNAL_REGISTERS,
    /* The size and tag of the vector registers, which always follow the general ones. */
    .signal_tag = UINT64_C(528) << 32 | 0x46508001,
    .signal_tag_offset = SIGNAL_REGISTERS + 280,
    .address_widths = (const uint8_t[]){52, 48, 47, 42, 39, 36, 0},
    .first_rule = &(const struct rule){.general = &leaf, .kind = RULE_GENERAL, .exact = true},
    .landmark = landmark,
    .infer_rule = infer_rule,
    .follows_call = follows_call,
    .classify = aarch64_classify,
    .read_clues = aarch64_read_clues,
    .next_call = aarch64_next_call,
};
