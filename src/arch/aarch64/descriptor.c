/* SPDX-License-Identifier: MIT
 * The descriptor of AArch64 (Arm ARM, chapter C4; "DWARF for the Arm 64-bit Architecture"; and
 * Linux's arch/arm64/kernel/signal.c). */
#include <inttypes.h>
#include <stdio.h>

#include "arch/arch.h"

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

/* The encodings that branch or are slow. */
static const struct pattern {
    uint32_t mask, value;
    enum branch_kind kind;
    uint8_t cost;
    uint8_t low_bit, bits; /* Of the signed distance, in instructions. */
} patterns[] = {
    {0xfc000000, 0x14000000, BRANCH_JUMP, COST_BRANCH, 0, 26},         /* B */
    {0xfc000000, 0x94000000, BRANCH_CALL, COST_BRANCH, 0, 26},         /* BL */
    {0xff00000e, 0x5400000e, BRANCH_JUMP, COST_BRANCH, 5, 19},         /* B.AL, B.NV */
    {0xff000000, 0x54000000, BRANCH_CONDITIONAL, COST_BRANCH, 5, 19},  /* B.cond, BC.cond */
    {0x7e000000, 0x34000000, BRANCH_CONDITIONAL, COST_BRANCH, 5, 19},  /* CBZ, CBNZ */
    {0x7e000000, 0x36000000, BRANCH_CONDITIONAL, COST_BRANCH, 5, 14},  /* TBZ, TBNZ */
    {0x7e000000, 0x74000000, BRANCH_CONDITIONAL, COST_BRANCH, 5, 9},   /* CB<cc> */
    {0xfefff000, 0xd61f0000, BRANCH_INDIRECT_JUMP, COST_BRANCH, 0, 0}, /* BR, BRAA and kin */
    {0xfefff000, 0xd63f0000, BRANCH_INDIRECT_CALL, COST_BRANCH, 0, 0}, /* BLR, BLRAA and kin */
    {0xfffff000, 0xd65f0000, BRANCH_RETURN, COST_BRANCH, 0, 0},        /* RET, RETAA and kin */
    {0xffc0001f, 0x5500001f, BRANCH_RETURN, COST_BRANCH, 0, 0},        /* RETAASPPC, RETABSPPC */
    {0xffe0001f, 0xd4200000, BRANCH_TRAP, COST_SIMPLE, 0, 0},          /* BRK */
    {0xffff0000, 0x00000000, BRANCH_TRAP, COST_SIMPLE, 0, 0},          /* UDF */
    {0x7fe0f800, 0x1ac00800, BRANCH_NONE, COST_DIVIDE, 0, 0},          /* UDIV, SDIV */
    {0xff20fc00, 0x1e201800, BRANCH_NONE, COST_DIVIDE, 0, 0},          /* FDIV */
    {0xff3ffc00, 0x1e21c000, BRANCH_NONE, COST_DIVIDE, 0, 0},          /* FSQRT */
    {0x7f000000, 0x1b000000, BRANCH_NONE, COST_MULTIPLY, 0, 0},        /* MADD and kin */
    {0x3f200c00, 0x38200000, BRANCH_NONE, COST_ATOMIC, 0, 0},          /* LDADD, SWP and kin */
    {0, 0, BRANCH_NONE, COST_SIMPLE, 0, 0},
};

/* The first instruction, or 0. Instructions are little-endian whatever the order of data. */
static uint32_t instruction_in(whet_bytes code)
{
    struct cursor c = cursor_open(code, order_flip(false));
    return cursor_u32(&c);
}

static struct classified classify(whet_bytes code)
{
    uint32_t word = instruction_in(code);
    if (code.size < sizeof word)
        return (struct classified){.size = 1, .kind = BRANCH_TRAP, .cost = COST_SIMPLE};
    const struct pattern *p = patterns;
    while ((word & p->mask) != p->value)
        p++;
    int32_t steps = p->bits ? (int32_t)(word << (32 - p->low_bit - p->bits)) >> (32 - p->bits) : 0;
    return (struct classified){
        .distance = steps * 4, .size = sizeof word, .kind = p->kind, .cost = p->cost};
}

/* There is no disassembler for this processor, so only the kind and target of a branch are spelled.
 */
static struct spelled spell(whet_bytes code, uint64_t address, bool is_intel)
{
    (void)is_intel;
    static const char *const kinds[] = {[BRANCH_NONE] = "",
                                        [BRANCH_TRAP] = " // trap",
                                        [BRANCH_CONDITIONAL] = " // may branch to",
                                        [BRANCH_JUMP] = " // branches to",
                                        [BRANCH_INDIRECT_JUMP] = " // indirect branch",
                                        [BRANCH_CALL] = " // calls",
                                        [BRANCH_INDIRECT_CALL] = " // indirect call",
                                        [BRANCH_RETURN] = " // returns"};
    struct classified in = classify(code);
    struct spelled out;
    char target[24] = "";
    in.address = address;
    if (in.kind == BRANCH_CALL || branch_is_direct_jump(in.kind))
        snprintf(target, sizeof target, " 0x%" PRIx64, classified_target(&in));
    snprintf(out.text, sizeof out.text, ".inst 0x%08" PRIx32 "%s%s", instruction_in(code),
             kinds[in.kind], target);
    return out;
}

static bool is_b_or_bl(uint32_t word)
{
    return (word & 0x7c000000) == 0x14000000;
}

static struct frame_clues read_clues(whet_bytes function, size_t offset)
{
    whet_bytes code = bytes_from(function, offset);
    uint32_t word = instruction_in(code);
    bool is_branch = (word >> 26 & 7) == 5;
    return (struct frame_clues){
        .distance = is_b_or_bl(word) ? classify(code).distance : 0,
        .size = sizeof word,
        .is_branch = is_branch,
        .is_call = is_branch && branch_is_call(classify(code).kind),
        .sets_frame_pointer = (word & 0xbfc003ff) == 0x910003fd, /* add x29, sp, #N, or Go's sub */
    };
}

static bool next_call(struct call_scan *scan)
{
    for (size_t at = scan->next; at + 4 <= scan->code.size; at += 4) {
        whet_bytes code = {scan->code.data + at, 4};
        if (is_b_or_bl(instruction_in(code))) {
            scan->source = at;
            scan->target = at + (uint64_t)classify(code).distance;
            scan->next = at + 4;
            return true;
        }
    }
    return false;
}

static const whet_cfi_rule in_link = {
    .column = REGISTER_PC, .kind = WHET_CFI_REGISTER, .source = REGISTER_LINK};
static const struct general_rule leaf = {.cfa.column = REGISTER_SP, .count = 1, .rules = &in_link};

/* The vDSO's CFI for the signal trampoline gives only the frame pointer's chain, or nothing. */
static bool landmark(const struct elf *binary, uint64_t pc, struct rule *rule)
{
    const uint32_t load_number = 0xd2801168, call_kernel = 0xd4000001; /* mov x8, #139; svc #0 */
    if (rule->exact && instruction_in(elf_bytes_at(binary, pc)) == call_kernel)
        pc -= 4;
    if (instruction_in(elf_bytes_at(binary, pc)) != load_number ||
        instruction_in(elf_bytes_at(binary, pc + 4)) != call_kernel)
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

static struct classified call_before(const struct elf *binary, uint64_t pc)
{
    struct classified in = classify(elf_bytes_at(binary, pc - 4));
    in.address = pc - 4;
    return branch_is_call(in.kind) ? in : (struct classified){.kind = BRANCH_NONE};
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
    .call_before = call_before,
    .classify = classify,
    .skim = classify,
    .spell = spell,
    .read_clues = read_clues,
    .next_call = next_call,
};
