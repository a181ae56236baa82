/* SPDX-License-Identifier: MIT
 * The descriptor of AArch64 (Arm ARM, chapter C4; "DWARF for the Arm 64-bit Architecture"; and
 * Linux's arch/arm64/kernel/signal.c). */
#include "arch/aarch64/aarch64.h"
#include "arch/spell.h"

enum {
    SIGNAL_CONTEXT = 128, /* After a siginfo. */
    /* After the start of a ucontext, and the fault's address. */
    SIGNAL_REGISTERS = SIGNAL_CONTEXT + 176 + 8,
    INDEX_OF_X0 = 11,
    PLT_HEADER = 32,
};

/* Every numbering has x0 to x30, SP and then the pc. */
#define X(number) {number, number, number, number}

/* x11 and x12 hold the CFA while a large frame is probed. HotSpot's interpreter has its caller's
 * stack pointer in x9 and x13 at times. */
static const struct arch_register registers[] = {
    X(29), X(19), X(20), X(21), X(22), X(23), X(31), X(32), X(30), X(11), X(12), X(0), X(9), X(13),
};

/* Go keeps its frame pointer's slot below the stack pointer. The size of a thread's block is
 * glibc's, which is larger than musl's, with room to grow. */
static const struct arch_system_call system_call = {.number = 8,
                                                    .result = 0,
                                                    .arguments = {0, 1, 2, 3, 4, 5},
                                                    .entry_number = 8,
                                                    .thread_pointer_note = NT_ARM_TLS,
                                                    .thread_block_room = 4096,
                                                    .is_forgotten = true,
                                                    .exec_number = 221,
                                                    .red_zone = 16,
                                                    .code = {0x01, 0x00, 0x00, 0xd4}};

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

struct classified aarch64_classify(whet_bytes code)
{
    uint32_t word = aarch64_word(code);
    if (code.size < sizeof word)
        return (struct classified){.size = 1, .kind = BRANCH_TRAP, .cost = COST_SIMPLE};
    const struct pattern *p = patterns;
    while ((word & p->mask) != p->value)
        p++;
    int32_t steps = p->bits ? aarch64_signed_field(word, p->low_bit, p->bits) : 0;
    return (struct classified){
        .distance = steps * 4, .size = sizeof word, .kind = p->kind, .cost = p->cost};
}

static bool is_b_or_bl(uint32_t word)
{
    return (word & 0x7c000000) == 0x14000000;
}

static struct frame_clues read_clues(whet_bytes function, size_t offset)
{
    whet_bytes code = bytes_from(function, offset);
    uint32_t word = aarch64_word(code);
    bool is_branch = (word >> 26 & 7) == 5;
    return (struct frame_clues){
        .distance = is_b_or_bl(word) ? aarch64_classify(code).distance : 0,
        .size = sizeof word,
        .is_branch = is_branch,
        .is_call = is_branch && branch_is_call(aarch64_classify(code).kind),
        .sets_frame_pointer = (word & 0xbfc003ff) == 0x910003fd, /* add x29, sp, #N, or Go's sub */
    };
}

static bool next_call(struct call_scan *scan)
{
    for (size_t at = scan->next; at + 4 <= scan->code.size; at += 4) {
        whet_bytes code = {scan->code.data + at, 4};
        if (is_b_or_bl(aarch64_word(code))) {
            scan->source = at;
            scan->target = at + (uint64_t)aarch64_classify(code).distance;
            scan->next = at + 4;
            return true;
        }
    }
    return false;
}

static uint32_t word_at(const struct elf *binary, uint64_t address)
{
    return aarch64_word(elf_bytes_at(binary, address));
}

/* Whether the code up to `end` is "mov x8, #number; svc #0". */
static bool is_system_call(const struct elf *binary, uint64_t end, uint32_t number)
{
    return word_at(binary, end - 4) == AARCH64_CALL_KERNEL &&
           word_at(binary, end - 8) == (0xd2800008 | number << 5);
}

/* glibc's clone and clone3 go on with "cmp x0, #0; b.eq", and musl's clone with "cbz x0". Until
 * then, the child has the parent's link register. */
static bool is_after_clone(const struct elf *binary, uint64_t pc)
{
    enum {
        CLONE = 220,
        CLONE3 = 435
    };
    const uint32_t compare = 0xf100001f;
    pc -= word_at(binary, pc - 4) == compare ? 4 : 0;
    uint32_t first = word_at(binary, pc);
    return (is_system_call(binary, pc, CLONE) || is_system_call(binary, pc, CLONE3)) &&
           (first == compare || (first & 0xff00001f) == 0xb4000000);
}

/* The vDSO's CFI for the signal trampoline gives only the frame pointer's chain, or nothing. */
static bool landmark(const struct elf *binary, uint64_t pc, struct rule *rule)
{
    const uint32_t rt_sigreturn = 139;
    if (is_system_call(binary, pc + 8, rt_sigreturn) ||
        (rule->exact && is_system_call(binary, pc + 4, rt_sigreturn))) {
        rule->kind = RULE_SIGRETURN;
        rule->exact = rule->returnable = true;
    } else if (rule->exact && is_after_clone(binary, pc)) {
        rule->kind = RULE_AFTER_CLONE;
        rule->cfa_register = INDEX_OF_X0;
    } else {
        return false;
    }
    return true;
}

/* The head of the PLT ends in what looks like a tail call, but has pushed two words. */
static void infer_rule(const struct elf *binary, uint64_t pc, struct rule *rule)
{
    const struct elf_section *plt = elf_find_section(binary, ".plt");
    if (plt && pc - plt->address < PLT_HEADER && !aarch64_read_plt(binary, plt->address, 0, pc).end)
        rule->kind = RULE_NONE;
    else
        linked_infer_rule(aarch64_read_effect, binary, pc, rule);
}

static void infer_generated_rule(whet_bytes code, uint64_t start, uint64_t pc, struct rule *rule)
{
    linked_infer_generated_rule(aarch64_read_effect, code, start, pc, rule);
}

static struct classified call_before(const struct elf *binary, uint64_t pc)
{
    struct classified in = aarch64_classify(elf_bytes_at(binary, pc - 4));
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
    .unwinds_go = true,
    .signal_context = SIGNAL_CONTEXT,
    .signal_registers = SIGNAL_REGISTERS,
    /* The size and tag of the vector registers, which always follow the general ones. */
    .signal_tag = UINT64_C(528) << 32 | 0x46508001,
    .signal_tag_offset = SIGNAL_REGISTERS + 280,
    .address_widths = (const uint8_t[]){52, 48, 47, 42, 39, 36, 0},
    .first_rule = &linked_first_rule,
    .landmark = landmark,
    .infer_rule = infer_rule,
    .infer_generated_rule = infer_generated_rule,
    .call_before = call_before,
    .classify = aarch64_classify,
    .skim = aarch64_classify,
    .spell = aarch64_spell,
    .read_clues = read_clues,
    .measure_frame = aarch64_measure_frame,
    .takes_address = aarch64_takes_address,
    .next_call = next_call,
    .read_plt = aarch64_read_plt,
    .ifunc_relocation = R_AARCH64_IRELATIVE,
    .system_call = &system_call,
};
