/* SPDX-License-Identifier: MIT
 * A compressed instruction is read as the full one that it stands for. */
#include "arch/riscv64/riscv.h"

enum {
    LOAD = 0x03,
    ADD_IMMEDIATE = 0x13,
    STORE = 0x23,
    ATOMIC = 0x2f,
    ARITHMETIC = 0x33,
    ARITHMETIC_32 = 0x3b,
    BRANCH = 0x63,
    JAL = 0x6f,
    DOUBLEWORD = 3,
    EBREAK = 0x00100073,
    /* The psABI's tail calls go through t1, and the PLT through t3. */
    T1 = 6,
    T3 = 28,
};

static uint32_t field(uint32_t word, unsigned low_bit, unsigned bits)
{
    return word >> low_bit & ((1U << bits) - 1);
}

/* Gathers an immediate. `places` has, for each bit of the instruction from `top` downwards, the
 * number of its bit in the result as a hexadecimal digit. */
static uint32_t gather(uint32_t word, unsigned top, const char *places)
{
    uint32_t value = 0;
    for (; *places; places++, top--)
        if (*places != '.')
            value |= field(word, top, 1) << (*places <= '9' ? *places - '0' : *places - 'a' + 10);
    return value;
}

static int32_t with_sign(uint32_t value, unsigned bits)
{
    return (int32_t)(value << (32 - bits)) >> (32 - bits);
}

static void jump(struct frame_effect *e, enum branch_kind kind, int32_t distance)
{
    e->flow.kind = kind;
    e->flow.distance = distance;
    e->flow.cost = COST_BRANCH;
}

static void jump_by_register(struct frame_effect *e, uint32_t link, uint32_t base)
{
    e->is_tail_call = base == T1 || base == T3;
    if (link == RISCV_LINK)
        jump(e, BRANCH_INDIRECT_CALL, 0);
    else
        jump(e, link == 0 && base == RISCV_LINK ? BRANCH_RETURN : BRANCH_INDIRECT_JUMP, 0);
}

static void add(struct frame_effect *e, uint32_t to, uint32_t from, int32_t amount)
{
    e->distance = amount;
    if (to == RISCV_SP && from == RISCV_SP)
        e->added_before = amount;
    else if (to == RISCV_SP)
        e->move = from == RISCV_FP ? FRAME_SP_FROM_FP : FRAME_SP_IS_LOST;
    else if (to == RISCV_FP && from == RISCV_SP)
        e->move = FRAME_FP_FROM_SP;
}

static void access_stack(struct frame_effect *e, bool is_load, uint32_t reg, int32_t offset)
{
    e->is_load = is_load;
    e->fp = (struct frame_access){.is_made = reg == RISCV_FP, .offset = offset};
    e->link = (struct frame_access){.is_made = reg == RISCV_LINK, .offset = offset};
}

static void read_register_form(uint32_t word, struct frame_effect *e)
{
    uint32_t first = field(word, 7, 5), second = field(word, 2, 5), adds = field(word, 12, 1);
    if (second) /* C.ADD and C.MV */
        add(e, first, adds ? 0 : second, 0);
    else if (first) /* C.JALR and C.JR */
        jump_by_register(e, adds ? RISCV_LINK : 0, first);
    else
        e->flow.kind = BRANCH_TRAP;
}

static void read_compressed(uint32_t word, struct frame_effect *e)
{
    uint32_t first = field(word, 7, 5);
    switch (field(word, 0, 2) << 4 | field(word, 13, 3)) {
    case 0x00: /* C.ADDI4SPN */
        add(e, 8 + field(word, 2, 3), RISCV_SP, (int32_t)gather(word, 12, "54987623"));
        e->flow.kind = word ? BRANCH_NONE : BRANCH_TRAP;
        break;
    case 0x10: /* C.ADDI */
        add(e, first, first, with_sign(gather(word, 12, "5.....43210"), 6));
        break;
    case 0x13: /* C.ADDI16SP */
        add(e, first, first, with_sign(gather(word, 12, "9.....46875"), 10));
        break;
    case 0x15: /* C.J */
        jump(e, BRANCH_JUMP, with_sign(gather(word, 12, "b498a673215"), 12));
        break;
    case 0x16: /* C.BEQZ and C.BNEZ */
    case 0x17:
        jump(e, BRANCH_CONDITIONAL, with_sign(gather(word, 12, "843...76215"), 9));
        break;
    case 0x23: /* C.LDSP */
        access_stack(e, true, first, (int32_t)gather(word, 12, "5.....43876"));
        break;
    case 0x24:
        read_register_form(word, e);
        break;
    case 0x27: /* C.SDSP */
        access_stack(e, false, field(word, 2, 5), (int32_t)gather(word, 12, "543876"));
        break;
    default:
        break;
    }
}

static void read_full(uint32_t word, struct frame_effect *e)
{
    uint32_t to = field(word, 7, 5), from = field(word, 15, 5), function = field(word, 12, 3);
    int32_t immediate = (int32_t)word >> 20;
    bool is_on_stack = from == RISCV_SP && function == DOUBLEWORD;
    switch (field(word, 0, 7)) {
    case LOAD:
        access_stack(e, true, is_on_stack ? to : 0, immediate);
        break;
    case STORE:
        access_stack(e, false, is_on_stack ? field(word, 20, 5) : 0,
                     (immediate & ~0x1f) | (int32_t)to);
        break;
    case ADD_IMMEDIATE:
        add(e, to, function ? 0 : from, immediate);
        break;
    case ARITHMETIC:
    case ARITHMETIC_32:
        add(e, to, 0, 0);
        if (word >> 25 == 1)
            e->flow.cost = function < 4 ? COST_MULTIPLY : COST_DIVIDE;
        break;
    case ATOMIC:
        e->flow.cost = COST_ATOMIC;
        break;
    case BRANCH:
        jump(e, BRANCH_CONDITIONAL, with_sign(gather(word, 31, "ca98765.............4321b"), 13));
        break;
    case JAL:
        jump(
            e, to ? BRANCH_CALL : BRANCH_JUMP,
            with_sign((word >> 31) << 20 | (word & 0xff000) | gather(word, 30, "a987654321b"), 21));
        break;
    case RISCV_JALR:
        jump_by_register(e, to, from);
        break;
    default:
        e->flow.kind = word == EBREAK ? BRANCH_TRAP : BRANCH_NONE;
    }
}

struct frame_effect riscv_read_effect(whet_bytes code)
{
    uint8_t size = code.size && (code.data[0] & 3) == 3 ? 4 : 2;
    struct frame_effect effect = {.flow = {.size = size, .cost = COST_SIMPLE}};
    if (code.size < size)
        effect.flow = (struct classified){.size = 1, .kind = BRANCH_TRAP, .cost = COST_SIMPLE};
    else if (size == 2)
        read_compressed((uint32_t)code.data[1] << 8 | code.data[0], &effect);
    else
        read_full(riscv_word(code), &effect);
    return effect;
}
