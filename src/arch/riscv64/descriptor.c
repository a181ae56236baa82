/* SPDX-License-Identifier: MIT
 * The descriptor of 64-bit RISC-V (RISC-V ELF psABI, and Linux's arch/riscv/kernel/signal.c). The
 * frame pointer is the CFA, so the frame record lies just below it. */
#include "arch/riscv64/riscv.h"
#include "arch/spell.h"

enum {
    SIGNAL_CONTEXT = 128, /* After a siginfo. */
    NO_DWARF_NUMBER = 255,
    INDEX_OF_A0 = 9,
    PLT_ENTRY = 16,

    RT_SIGRETURN = 139,
    CLONE = 220,
    CLONE3 = 435,
};

#define CALL_KERNEL UINT32_C(0x00000073) /* ecall */

/* Linux puts the pc in the place of x0. */
#define X(number) {number, number, number, number}

static const struct arch_register registers[] = {
    X(8), X(9), X(18), X(19), X(20), X(21), X(2), {.dwarf = NO_DWARF_NUMBER}, X(1), X(10), X(5),
};

static struct classified classify(whet_bytes code)
{
    return riscv_read_effect(code).flow;
}

static struct frame_clues read_clues(whet_bytes function, size_t offset)
{
    struct frame_effect effect = riscv_read_effect(bytes_from(function, offset));
    enum branch_kind kind = effect.flow.kind;
    return (struct frame_clues){
        .distance = kind == BRANCH_CALL || kind == BRANCH_JUMP ? effect.flow.distance : 0,
        .size = effect.flow.size,
        .is_branch = kind != BRANCH_NONE,
        .is_call = branch_is_call(kind),
        .sets_frame_pointer = effect.move == FRAME_FP_FROM_SP,
        .needs_frame_pointer = effect.move == FRAME_SP_FROM_FP,
    };
}

/* A far call is "auipc ra; jalr ra". Returns false for any other pair of instructions. */
static bool read_far_branch(whet_bytes code, uint64_t address, uint64_t *target)
{
    uint32_t first = riscv_word(code), second = riscv_word(bytes_from(code, 4));
    *target = riscv_address_made(first, second, address);
    return (first & 0x7f) == RISCV_AUIPC && (second & 0x707f) == RISCV_JALR &&
           (first >> 7 & 31) == (second >> 15 & 31);
}

static bool next_call(struct call_scan *scan)
{
    for (size_t at = scan->next; at + 2 <= scan->code.size; at += 2) {
        whet_bytes code = bytes_from(scan->code, at);
        struct classified in = classify(code);
        scan->source = at;
        scan->next = at + 2;
        if (read_far_branch(code, at, &scan->target)) {
            scan->source += 4;
            return true;
        }
        scan->target = at + (uint64_t)in.distance;
        if (in.kind == BRANCH_CALL || in.kind == BRANCH_JUMP)
            return true;
    }
    return false;
}

static uint32_t word_at(const struct elf *binary, uint64_t address)
{
    return riscv_word(elf_bytes_at(binary, address));
}

/* "li a7, number" */
static uint32_t load_number(uint32_t number)
{
    return number << 20 | 0x893;
}

static bool is_system_call(const struct elf *binary, uint64_t end, uint32_t number)
{
    return word_at(binary, end - 4) == CALL_KERNEL &&
           word_at(binary, end - 8) == load_number(number);
}

static bool landmark(const struct elf *binary, uint64_t pc, struct rule *rule)
{
    if (is_system_call(binary, pc + 8, RT_SIGRETURN) ||
        (rule->exact && is_system_call(binary, pc + 4, RT_SIGRETURN))) {
        rule->kind = RULE_SIGRETURN;
        rule->exact = rule->returnable = true;
    } else if (rule->exact &&
               (is_system_call(binary, pc, CLONE) || is_system_call(binary, pc, CLONE3)) &&
               (word_at(binary, pc) & 0x1fff07f) == 0x54063) { /* bltz a0, as fork() has not. */
        rule->kind = RULE_AFTER_CLONE;
        rule->cfa_register = INDEX_OF_A0;
    } else {
        return false;
    }
    return true;
}

static void infer_rule(const struct elf *binary, uint64_t pc, struct rule *rule)
{
    linked_infer_rule(riscv_read_effect, binary, pc, rule);
}

static void infer_generated_rule(whet_bytes code, uint64_t start, uint64_t pc, struct rule *rule)
{
    /* An emulator keeps its signal trampoline in no binary. */
    if (riscv_word(bytes_from(code, pc - start)) == load_number(RT_SIGRETURN) &&
        riscv_word(bytes_from(code, pc - start + 4)) == CALL_KERNEL)
        *rule = (struct rule){.kind = RULE_SIGRETURN, .exact = true, .returnable = true};
    else
        linked_infer_generated_rule(riscv_read_effect, code, start, pc, rule);
}

/* The bytes may read as a call of either size. The short one is indirect, and so claims less. */
static struct classified call_before(const struct elf *binary, uint64_t pc)
{
    for (uint8_t size = 2; size <= 4; size += 2) {
        struct classified in = classify(elf_bytes_at(binary, pc - size));
        uint64_t target;
        in.address = pc - size;
        if (in.size != size || !branch_is_call(in.kind))
            continue;
        if (size == 4 && read_far_branch(elf_bytes_at(binary, pc - 8), pc - 8, &target)) {
            in.kind = BRANCH_CALL;
            in.distance = (int32_t)(target - in.address);
        }
        return in;
    }
    return (struct classified){.kind = BRANCH_NONE};
}

/* An entry is "auipc t3; ld t3; jalr t1, t3; nop". */
static struct plt_stub read_plt(const struct elf *elf, uint64_t section, uint64_t got,
                                uint64_t address)
{
    (void)got;
    uint64_t start = address - (address - section) % PLT_ENTRY;
    uint32_t first = word_at(elf, start), second = word_at(elf, start + 4);
    if ((first & 0xfff) != 0xe17 || (second & 0xfffff) != 0xe3e03)
        return (struct plt_stub){0};
    return (struct plt_stub){.start = start,
                             .end = start + PLT_ENTRY,
                             .refers_to = PLT_SLOT,
                             .value = riscv_address_made(first, second, start)};
}

const struct arch arch_riscv64 = {
    .name = "riscv64",
    .title = "RISC-V 64",
    .elf_machine = EM_RISCV,
    .word_size = 8,
#if defined(__riscv) && __riscv_xlen == 64
    .is_host = true,
#endif
    .registers = registers,
    .register_count = COUNT_OF(registers),
    .status_words = 32,
    .has_link = true,
    .record_offset = -16,
    .signal_context = SIGNAL_CONTEXT,
    .signal_registers = SIGNAL_CONTEXT + 176,
    .first_rule = &linked_first_rule,
    .landmark = landmark,
    .infer_rule = infer_rule,
    .infer_generated_rule = infer_generated_rule,
    .call_before = call_before,
    .classify = classify,
    .skim = classify,
    .spell = riscv_spell,
    .read_clues = read_clues,
    .next_call = next_call,
    .read_plt = read_plt,
    .ifunc_relocation = R_RISCV_IRELATIVE,
};
