/* SPDX-License-Identifier: MIT
 * Translates common instructions from their bytes straight to ops (Intel SDM volume 2, chapter 2
 * and appendix A). Most code is met for the first time while its thread is paused, and a full
 * decoder would take most of a short pause. */
#include "runahead/x86_64/ops.h"

enum {
    LONGEST_INSTRUCTION = 15,

    REX_B = 1,
    REX_X = 2,
    REX_R = 4,
    REX_W = 8,

    /* A bit for each prefix that is understood. */
    OPERAND_SIZE = 1,
    REPEAT = 2,
    REPEAT_UNEQUAL = 4,
    SEGMENT_FS = 8,
    SEGMENT_IGNORED = 16,
    CHOOSES_OPCODE = OPERAND_SIZE | REPEAT | REPEAT_UNEQUAL,

    /* The rows of opcodes 0x00 to 0x3f, and the values of ModRM.reg for 0x80 to 0x83. */
    ROW_XOR = 6,
    ROW_COMPARE = 7,
    ROW_TEST = 8, /* Not one of those, but translated alike. */
};

struct translator {
    const uint8_t *at;
    struct translation *out;
    unsigned prefixes, rex;
    unsigned size; /* Of the operands, in bytes. */
    bool is_refused;

    /* What ModRM gives. `other` is a register, or MEMORY for the address in `memory`. */
    uint8_t reg, other;
    struct op memory;
};

/* A register plus a constant, of which one is 0; or MEMORY. */
struct value {
    uint8_t source;
    int32_t immediate;
};

static const struct op blank = {
    .target = DISCARDED, .source = NO_REGISTER, .base = NO_REGISTER, .index = NO_REGISTER};

static struct value held_in(uint8_t number)
{
    return (struct value){.source = number};
}

static struct value constant(int32_t immediate)
{
    return (struct value){.source = NO_REGISTER, .immediate = immediate};
}

/* Reads a signed number of `size` bytes, or of 4 if `size` is 8. */
static int32_t take(struct translator *t, unsigned size)
{
    uint32_t word;
    memcpy(&word, t->at, sizeof word);
    t->at += MIN(size, 4);
    return (int32_t)sign_extended(word, MIN(size, 4));
}

static uint8_t extended(const struct translator *t, unsigned bits, unsigned rex_bit)
{
    return (uint8_t)((bits & 7) | (t->rex & rex_bit ? 8 : 0));
}

static void add_segment(struct translator *t)
{
    struct op *memory = &t->memory;
    if (memory->base == NO_REGISTER) {
        memory->base = FS_BASE;
    } else if (memory->index == NO_REGISTER) {
        memory->index = FS_BASE;
        memory->scale = 0;
    } else {
        t->is_refused = true;
    }
}

static void take_modrm(struct translator *t)
{
    unsigned modrm = *t->at++, mode = modrm >> 6, base = modrm & 7;
    t->reg = extended(t, modrm >> 3, REX_R);
    t->other = mode == 3 ? extended(t, base, REX_B) : MEMORY;
    if (mode == 3)
        return;
    struct op *memory = &t->memory;
    *memory = blank;
    bool has_sib = base == RSP;
    if (has_sib) {
        unsigned sib = *t->at++;
        uint8_t index = extended(t, sib >> 3, REX_X);
        memory->index = index == RSP ? NO_REGISTER : index;
        memory->scale = (uint8_t)(sib >> 6);
        base = sib & 7;
    }
    if (mode == 0 && base == RBP) {
        memory->base = has_sib ? NO_REGISTER : BLOCK_START;
        memory->displacement = take(t, 4);
    } else {
        memory->base = extended(t, base, REX_B);
        memory->displacement = mode ? take(t, mode == 1 ? 1 : 4) : 0;
    }
    if (t->prefixes & SEGMENT_FS)
        add_segment(t);
}

/* Without a REX prefix, the byte registers 4 to 7 are AH to BH, which ops cannot name. */
static uint8_t sized(struct translator *t, uint8_t number, unsigned size)
{
    t->is_refused |= size == 1 && !t->rex && number >= RSP && number <= RDI;
    return number;
}

static uint8_t shift_of(unsigned size)
{
    return (uint8_t)(64 - 8 * size);
}

static struct op *emit(struct translator *t, enum op_kind kind, unsigned size)
{
    struct op *op = &t->out->ops[t->out->op_count++];
    *op = blank;
    op->kind = (uint8_t)kind;
    op->shift = shift_of(size);
    return op;
}

static struct op *emit_access(struct translator *t, enum op_kind kind, unsigned size)
{
    struct op *op = &t->out->ops[t->out->op_count++];
    *op = t->memory;
    op->kind = (uint8_t)kind;
    op->shift = shift_of(MIN(size, 8));
    op->variant = (uint8_t)(size - 1);
    return op;
}

static void set_right(struct op *op, struct value right)
{
    op->source = right.source;
    op->immediate = right.immediate;
}

/* The register in which an operand can be read. */
static uint8_t fetched(struct translator *t, uint8_t operand, unsigned size)
{
    if (operand != MEMORY)
        return sized(t, operand, size);
    return emit_access(t, OP_LOAD, size)->target = TEMPORARY;
}

static void emit_move(struct translator *t, uint8_t to, struct value from)
{
    sized(t, to, t->size);
    if (from.source == MEMORY && t->size >= 4) {
        emit_access(t, OP_LOAD, t->size)->target = to;
        return;
    }
    from.source = fetched(t, from.source, t->size);
    if (to == MEMORY) {
        set_right(emit_access(t, OP_STORE, t->size), from);
    } else if (t->size < 4) {
        struct op *op = emit(t, OP_MERGE, t->size);
        op->target = to;
        set_right(op, from);
    } else {
        struct op *op = emit(t, OP_ADDRESS, t->size);
        op->target = to;
        op->base = from.source;
        op->displacement = from.immediate;
    }
}

/* Sends the result of `op`, which is the latest, to an operand. */
static struct op *deliver(struct translator *t, struct op *op, uint8_t to)
{
    op->target = to == MEMORY || t->size < 4 ? TEMPORARY : to;
    if (op->target == TEMPORARY)
        emit_move(t, to, held_in(TEMPORARY));
    return op;
}

static struct op *emit_computation(struct translator *t, enum op_kind kind, uint8_t left,
                                   struct value right)
{
    left = fetched(t, left, t->size);
    right.source = fetched(t, right.source, t->size);
    struct op *op = emit(t, kind, t->size);
    op->base = left;
    set_right(op, right);
    return op;
}

/* For an instruction that replaces its first operand. */
static struct op *emit_change(struct translator *t, enum op_kind kind, uint8_t operand,
                              struct value right)
{
    uint8_t left = operand;
    if (operand == MEMORY)
        left = emit_access(t, OP_LOAD_TO_CHANGE, t->size)->target = TEMPORARY;
    return deliver(t, emit_computation(t, kind, left, right), operand);
}

static bool translate_arithmetic(struct translator *t, unsigned row, uint8_t left,
                                 struct value right)
{
    static const uint8_t kinds[] = {OP_ADD,      OP_OR,  OP_GENERAL,  OP_GENERAL, OP_AND,
                                    OP_SUBTRACT, OP_XOR, OP_SUBTRACT, OP_AND};
    if (row >= ROW_COMPARE) {
        emit_computation(t, kinds[row], left, right);
        return true;
    }
    struct op *op = emit_change(t, kinds[row], left, right);
    if (row == ROW_XOR && left == right.source) /* It does not wait for the old value. */
        op->base = op->source = NO_REGISTER;
    return kinds[row] != OP_GENERAL;
}

/* The low bit of many opcodes chooses between bytes and the usual size. */
static void take_size(struct translator *t, unsigned opcode)
{
    t->size = opcode & 1 ? t->size : 1;
}

static bool translate_arithmetic_row(struct translator *t, unsigned opcode)
{
    unsigned row = opcode / 8, column = opcode % 8;
    take_size(t, opcode);
    if (column >= 4)
        return column < 6 && translate_arithmetic(t, row, RAX, constant(take(t, t->size)));
    take_modrm(t);
    return column < 2 ? translate_arithmetic(t, row, t->other, held_in(t->reg))
                      : translate_arithmetic(t, row, t->reg, held_in(t->other));
}

static bool translate_shift(struct translator *t, unsigned opcode)
{
    take_size(t, opcode);
    take_modrm(t);
    struct value count = opcode >= 0xd2 ? held_in(RCX) : constant(opcode >= 0xd0 ? 1 : take(t, 1));
    int bits = 8 * (int)t->size, mask = t->size == 8 ? 63 : 31;
    unsigned which = t->reg & 7;
    if (which >= 4) {
        static const uint8_t kinds[] = {OP_SHIFT_LEFT, OP_SHIFT_RIGHT, OP_GENERAL, OP_SHIFT_SIGNED};
        emit_change(t, kinds[which - 4], t->other, count)->variant = (uint8_t)mask;
        return kinds[which - 4] != OP_GENERAL;
    }
    /* Counts of 0 and 1 have their own rules for the flags. */
    int distance = count.immediate & mask;
    if (which > 1 || distance < 2 || distance >= bits)
        return false;
    emit_change(t, OP_ROTATE, t->other, constant(which ? bits - distance : distance))->variant =
        (uint8_t)(which ? bits - 1 : 0);
    return true;
}

static bool translate_multiply(struct translator *t, uint8_t left, struct value right)
{
    deliver(t, emit_computation(t, OP_MULTIPLY, left, right), t->reg);
    return true;
}

static bool translate_sign_extension(struct translator *t, uint8_t to, uint8_t from, unsigned size)
{
    from = fetched(t, from, size);
    struct op *op = emit(t, OP_EXTEND, t->size);
    op->target = to;
    op->base = from;
    op->variant = shift_of(size);
    return t->size >= 4;
}

static bool translate_zero_extension(struct translator *t, unsigned size)
{
    if (t->other == MEMORY) {
        emit_access(t, OP_LOAD, size)->target = t->reg;
    } else {
        struct op *op = emit(t, OP_ADDRESS, size);
        op->target = t->reg;
        op->base = sized(t, t->other, size);
    }
    return t->size >= 4;
}

static bool has_plain_size(const struct translator *t)
{
    return !(t->prefixes & OPERAND_SIZE);
}

static struct op *emit_branch(struct translator *t, enum op_kind kind, enum flow flow)
{
    t->is_refused |= !has_plain_size(t);
    t->out->flow = (uint8_t)flow;
    return emit(t, kind, 8);
}

static struct op *emit_relative_branch(struct translator *t, enum op_kind kind, enum flow flow,
                                       unsigned size)
{
    struct op *op = emit_branch(t, kind, flow);
    op->base = BLOCK_START;
    op->displacement = take(t, size);
    return op;
}

static bool set_condition(struct op *op, unsigned opcode)
{
    op->immediate = op_condition(opcode & 15);
    return flags_of_condition(opcode & 15) != PF;
}

static bool translate_push(struct translator *t, struct value value)
{
    value.source = fetched(t, value.source, 8);
    set_right(emit(t, OP_PUSH, 8), value);
    return has_plain_size(t);
}

/* Opcodes 0xf6 and 0xf7. */
static bool translate_unary(struct translator *t)
{
    switch (t->reg & 7) {
    case 0:
        return translate_arithmetic(t, ROW_TEST, t->other, constant(take(t, t->size)));
    case 2:
        emit_change(t, OP_COMPLEMENT, t->other, constant(0));
        return true;
    case 3: { /* NEG */
        struct op *op = emit_change(t, OP_SUBTRACT, t->other, constant(0));
        op->source = op->base;
        op->base = NO_REGISTER;
        return true;
    }
    default:
        return false;
    }
}

/* Opcodes 0xfe and 0xff. */
static bool translate_step_or_branch(struct translator *t)
{
    unsigned which = t->reg & 7;
    if (which < 2) {
        emit_change(t, OP_STEP, t->other, constant(which ? -1 : 1));
        return true;
    }
    if (t->size == 1 || which % 2)
        return false;
    if (which == 6)
        return translate_push(t, held_in(t->other));
    uint8_t target = fetched(t, t->other, 8);
    emit_branch(t, which == 2 ? OP_CALL : OP_JUMP, which == 2 ? FLOW_CALL : FLOW_JUMP)->base =
        target;
    return true;
}

static bool translate_constant(struct translator *t, unsigned opcode)
{
    uint8_t to = extended(t, opcode, REX_B);
    t->size = opcode & 8 ? t->size : 1;
    if (t->size < 8) {
        emit_move(t, to, constant(take(t, t->size)));
        return true;
    }
    struct op *op = emit(t, OP_CONSTANT, 8);
    op->target = to;
    op->displacement = take(t, 4);
    op->immediate = take(t, 4);
    return true;
}

static bool translate_one_byte(struct translator *t, unsigned opcode)
{
    switch (opcode) {
    case 0x00 ... 0x3f:
        return translate_arithmetic_row(t, opcode);
    case 0x50 ... 0x57:
        return translate_push(t, held_in(extended(t, opcode, REX_B)));
    case 0x58 ... 0x5f:
        emit(t, OP_POP, 8)->target = extended(t, opcode, REX_B);
        return has_plain_size(t);
    case 0x63:
        take_modrm(t);
        return translate_sign_extension(t, t->reg, t->other, 4);
    case 0x68:
    case 0x6a:
        return translate_push(t, constant(take(t, opcode & 2 ? 1 : 4)));
    case 0x69:
    case 0x6b:
        take_modrm(t);
        return translate_multiply(t, t->other, constant(take(t, opcode & 2 ? 1 : t->size)));
    case 0x70 ... 0x7f:
        return set_condition(emit_relative_branch(t, OP_JUMP_IF, FLOW_CONDITIONAL, 1), opcode);
    case 0x80:
    case 0x81:
    case 0x83:
        take_size(t, opcode);
        take_modrm(t);
        return translate_arithmetic(t, t->reg & 7, t->other,
                                    constant(take(t, opcode & 2 ? 1 : t->size)));
    case 0x84:
    case 0x85:
        take_size(t, opcode);
        take_modrm(t);
        return translate_arithmetic(t, ROW_TEST, t->other, held_in(t->reg));
    case 0x88 ... 0x8b:
        take_size(t, opcode);
        take_modrm(t);
        emit_move(t, opcode & 2 ? t->reg : t->other, held_in(opcode & 2 ? t->other : t->reg));
        return true;
    case 0x8d: {
        take_modrm(t);
        struct op *op = emit_access(t, OP_ADDRESS, t->size);
        op->target = t->reg;
        op->variant = TIMING_CYCLE;
        return t->other == MEMORY && t->size >= 4 && !(t->prefixes & SEGMENT_FS);
    }
    case 0x90: /* NOP, unless it is an exchange with R8. */
        return !(t->rex & REX_B);
    case 0x98:
        return translate_sign_extension(t, RAX, RAX, t->size / 2);
    case 0xa8:
    case 0xa9:
        take_size(t, opcode);
        return translate_arithmetic(t, ROW_TEST, RAX, constant(take(t, t->size)));
    case 0xb0 ... 0xbf:
        return translate_constant(t, opcode);
    case 0xc0:
    case 0xc1:
    case 0xd0 ... 0xd3:
        return translate_shift(t, opcode);
    case 0xc3:
        emit_branch(t, OP_RETURN, FLOW_RETURN);
        return true;
    case 0xc6:
    case 0xc7:
        take_size(t, opcode);
        take_modrm(t);
        emit_move(t, t->other, constant(take(t, t->size)));
        return (t->reg & 7) == 0;
    case 0xe8:
        emit_relative_branch(t, OP_CALL, FLOW_CALL, 4);
        return true;
    case 0xe9:
    case 0xeb:
        emit_relative_branch(t, OP_JUMP, FLOW_JUMP, opcode & 2 ? 1 : 4);
        return true;
    case 0xf6:
    case 0xf7:
        take_size(t, opcode);
        take_modrm(t);
        return translate_unary(t);
    case 0xfe:
    case 0xff:
        take_size(t, opcode);
        take_modrm(t);
        return translate_step_or_branch(t);
    default:
        return false;
    }
}

static bool translate_vector_move(struct translator *t, bool stores, unsigned size, bool is_aligned)
{
    take_modrm(t);
    uint8_t reg = FIRST_VECTOR + t->reg, other = FIRST_VECTOR + t->other;
    if (t->other != MEMORY) {
        struct op *op = emit(t, OP_XOR_VECTOR, 8);
        op->target = stores ? other : reg;
        op->source = stores ? reg : other;
        return size == 16;
    }
    struct op *op = emit_access(t, stores ? OP_STORE_VECTOR : OP_LOAD_VECTOR, size);
    *(stores ? &op->source : &op->target) = reg;
    op->immediate = is_aligned ? 15 : 0;
    return true;
}

static bool translate_vector_xor(struct translator *t)
{
    take_modrm(t);
    struct op *op = emit(t, OP_XOR_VECTOR, 8);
    op->target = FIRST_VECTOR + t->reg;
    if (t->other != t->reg) {
        op->base = op->target;
        op->source = FIRST_VECTOR + t->other;
    }
    return t->other != MEMORY;
}

/* The moves of SSE and SSE2, in which a prefix is part of the opcode. */
static bool translate_vector(struct translator *t, unsigned opcode)
{
#define WITH(prefix, opcode) ((prefix) << 8 | (opcode))
    switch (WITH(t->prefixes & CHOOSES_OPCODE, opcode)) {
    case WITH(0, 0x10)... WITH(0, 0x11): /* MOVUPS */
    case WITH(OPERAND_SIZE, 0x10)... WITH(OPERAND_SIZE, 0x11):
        return translate_vector_move(t, opcode & 1, 16, false);
    case WITH(REPEAT, 0x10)... WITH(REPEAT, 0x11): /* MOVSS */
        return translate_vector_move(t, opcode & 1, 4, false);
    case WITH(REPEAT_UNEQUAL, 0x10)... WITH(REPEAT_UNEQUAL, 0x11): /* MOVSD */
        return translate_vector_move(t, opcode & 1, 8, false);
    case WITH(0, 0x28)... WITH(0, 0x29): /* MOVAPS */
    case WITH(OPERAND_SIZE, 0x28)... WITH(OPERAND_SIZE, 0x29):
        return translate_vector_move(t, opcode & 1, 16, true);
    case WITH(OPERAND_SIZE, 0x6f): /* MOVDQA */
    case WITH(OPERAND_SIZE, 0x7f):
        return translate_vector_move(t, opcode == 0x7f, 16, true);
    case WITH(REPEAT, 0x6f): /* MOVDQU */
    case WITH(REPEAT, 0x7f):
        return translate_vector_move(t, opcode == 0x7f, 16, false);
    case WITH(REPEAT, 0x7e): /* MOVQ */
    case WITH(OPERAND_SIZE, 0xd6):
        return translate_vector_move(t, opcode == 0xd6, 8, false);
    case WITH(0, 0x57): /* XORPS */
    case WITH(OPERAND_SIZE, 0x57):
    case WITH(OPERAND_SIZE, 0xef):
        return translate_vector_xor(t);
    case WITH(REPEAT, 0x1e): /* ENDBR64 */
        return *t->at++ == 0xfa && !t->rex;
    default:
        return false;
    }
#undef WITH
}

static bool translate_bit_scan(struct translator *t, enum op_kind kind)
{
    take_modrm(t);
    uint8_t old = kind == OP_FIND_TOP_BIT ? t->reg : NO_REGISTER;
    emit_computation(t, kind, old, held_in(t->other))->target = t->reg;
    return t->size >= 4;
}

static bool translate_two_bytes(struct translator *t, unsigned opcode)
{
    if (opcode == 0xbc && (t->prefixes & CHOOSES_OPCODE) == REPEAT)
        return __builtin_cpu_supports("bmi") && translate_bit_scan(t, OP_COUNT_ZEROS);
    switch (t->prefixes & (REPEAT | REPEAT_UNEQUAL) ? 0 : opcode) {
    case 0x1f: /* NOP */
        take_modrm(t);
        return true;
    case 0x40 ... 0x4f: {
        take_modrm(t);
        struct op *op = emit_computation(t, OP_MOVE_IF, t->reg, held_in(t->other));
        return set_condition(deliver(t, op, t->reg), opcode);
    }
    case 0x80 ... 0x8f:
        return set_condition(emit_relative_branch(t, OP_JUMP_IF, FLOW_CONDITIONAL, 4), opcode);
    case 0x90 ... 0x9f:
        t->size = 1;
        take_modrm(t);
        return set_condition(deliver(t, emit(t, OP_SET_IF, 1), t->other), opcode);
    case 0xa3:
        take_modrm(t);
        emit_computation(t, OP_TEST_BIT, t->other, held_in(t->reg));
        return t->other != MEMORY;
    case 0xaf:
        take_modrm(t);
        return translate_multiply(t, t->reg, held_in(t->other));
    case 0xb6:
    case 0xb7:
        take_modrm(t);
        return translate_zero_extension(t, opcode & 1 ? 2 : 1);
    case 0xba:
        take_modrm(t);
        emit_computation(t, OP_TEST_BIT, t->other, constant(take(t, 1)));
        return (t->reg & 7) == 4;
    case 0xbd:
        return translate_bit_scan(t, OP_FIND_TOP_BIT);
    case 0xbe:
    case 0xbf:
        take_modrm(t);
        return translate_sign_extension(t, t->reg, t->other, opcode & 1 ? 2 : 1);
    case 0xc8 ... 0xcf:
        emit_change(t, OP_SWAP_BYTES, extended(t, opcode, REX_B), constant(0));
        return t->size >= 4;
    default:
        return translate_vector(t, opcode);
    }
}

bool translate(const uint8_t *code, unsigned offset, struct translation *out)
{
    static const uint8_t prefixes[256] = {[0x66] = OPERAND_SIZE,    [0xf3] = REPEAT,
                                          [0xf2] = REPEAT_UNEQUAL,  [0x64] = SEGMENT_FS,
                                          [0x2e] = SEGMENT_IGNORED, [0x3e] = SEGMENT_IGNORED};
    struct translator t = {.at = code, .out = out};
    out->op_count = 0;
    out->flow = FLOW_NEXT;
    for (; prefixes[*t.at] && t.at < code + LONGEST_INSTRUCTION; t.at++)
        t.prefixes |= prefixes[*t.at];
    if ((*t.at & 0xf0) == 0x40)
        t.rex = *t.at++;
    t.size = has_plain_size(&t) ? 4 : 2;
    t.size = t.rex & REX_W ? 8 : t.size;
    t.is_refused = (t.prefixes & SEGMENT_FS) && (t.prefixes & SEGMENT_IGNORED);
    unsigned opcode = *t.at++;
    bool is_known = opcode == 0x0f ? translate_two_bytes(&t, *t.at++)
                                   : !(t.prefixes & (REPEAT | REPEAT_UNEQUAL)) &&
                                         translate_one_byte(&t, opcode);
    out->length = (uint8_t)(t.at - code);
    /* What was relative to the next instruction becomes relative to the block. */
    for (struct op *op = out->ops; op < out->ops + out->op_count; op++)
        if (op->base == BLOCK_START)
            t.is_refused |=
                __builtin_add_overflow(op->displacement, offset + out->length, &op->displacement);
    return is_known && !t.is_refused && out->length <= LONGEST_INSTRUCTION;
}
