/* SPDX-License-Identifier: MIT
 * The A64 encodings that branch, are slow or set the frame pointer (Arm ARM, chapter C4). */
#include "arch/aarch64/members.h"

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
    uint32_t word = aarch64_instruction(code);
    if (code.size < sizeof word)
        return (struct classified){.size = 1, .kind = BRANCH_TRAP, .cost = COST_SIMPLE};
    const struct pattern *p = patterns;
    while ((word & p->mask) != p->value)
        p++;
    int32_t steps = p->bits ? (int32_t)(word << (32 - p->low_bit - p->bits)) >> (32 - p->bits) : 0;
    return (struct classified){
        .distance = steps * 4, .size = sizeof word, .kind = p->kind, .cost = p->cost};
}

static bool is_b_or_bl(uint32_t word)
{
    return (word & 0x7c000000) == 0x14000000;
}

struct frame_clues aarch64_read_clues(whet_bytes function, size_t offset)
{
    whet_bytes code = bytes_from(function, offset);
    uint32_t word = aarch64_instruction(code);
    bool is_branch = (word >> 26 & 7) == 5;
    return (struct frame_clues){
        .distance = is_b_or_bl(word) ? aarch64_classify(code).distance : 0,
        .size = sizeof word,
        .is_branch = is_branch,
        .is_call = is_branch && branch_is_call(aarch64_classify(code).kind),
        .sets_frame_pointer = (word & 0xbfc003ff) == 0x910003fd, /* add x29, sp, #N, or Go's sub */
    };
}

bool aarch64_next_call(struct call_scan *scan)
{
    for (size_t at = scan->next; at + 4 <= scan->code.size; at += 4) {
        whet_bytes code = {scan->code.data + at, 4};
        if (is_b_or_bl(aarch64_instruction(code))) {
            scan->source = at;
            scan->target = at + (uint64_t)aarch64_classify(code).distance;
            scan->next = at + 4;
            return true;
        }
    }
    return false;
}
