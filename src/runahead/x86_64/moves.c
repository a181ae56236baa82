/* SPDX-License-Identifier: MIT
 * Moves, exchanges and the stack (Intel SDM volume 1, 7.3.1). */
#include "runahead/x86_64/forms.h"

static void run_move(struct machine *m, const struct instruction *in)
{
    put(m, in, 0, get(m, in, 1));
}

static void run_zero_extend(struct machine *m, const struct instruction *in)
{
    put(m, in, 0, get_sized(m, in, in->operands[1], in->variant));
}

static void run_sign_extend(struct machine *m, const struct instruction *in)
{
    uint64_t value = get_sized(m, in, in->operands[1], in->variant);
    put(m, in, 0, (uint64_t)sign_extended(value, in->variant));
}

static bool note_source_size(struct instruction *in, const struct decoded *decoded)
{
    in->variant = (uint8_t)(decoded->operands[1].size / 8);
    return in->variant <= in->size;
}

static void run_load_address(struct machine *m, const struct instruction *in)
{
    put(m, in, 0, address_of(m, in) - m->registers[in->segment]);
}

/* CMOVcc reads its source, and clears the top of a 32-bit register, whatever the condition. */
static void run_move_if(struct machine *m, const struct instruction *in)
{
    uint64_t source = get(m, in, 1), old = get(m, in, 0);
    put(m, in, 0, condition_holds(m, in->variant) ? source : old);
}

static void run_set_if(struct machine *m, const struct instruction *in)
{
    put(m, in, 0, condition_holds(m, in->variant));
}

static void run_widen_accumulator(struct machine *m, const struct instruction *in)
{
    set_register(m, RAX, in->size, (uint64_t)sign_extended(m->registers[RAX], in->size / 2));
}

static void run_spread_sign(struct machine *m, const struct instruction *in)
{
    set_register(m, RDX, in->size, -(uint64_t)top_bit(m->registers[RAX], in->size));
}

static void run_exchange(struct machine *m, const struct instruction *in)
{
    uint64_t values[] = {get(m, in, 0), get(m, in, 1)};
    unsigned first = in->operands[1] == MEMORY;
    put(m, in, first, values[!first]);
    put(m, in, !first, values[first]);
}

static void run_push(struct machine *m, const struct instruction *in)
{
    push(m, get(m, in, 0));
}

static void run_pop(struct machine *m, const struct instruction *in)
{
    if (in->operands[0] != MEMORY) {
        put(m, in, 0, pop(m));
        return;
    }
    put(m, in, 0, load(m, m->registers[RSP], 8));
    m->registers[RSP] += 8;
}

static bool is_64_bit(struct instruction *in, const struct decoded *decoded)
{
    (void)decoded;
    return in->size == 8;
}

/* POP to memory forms its address with the stack pointer as it is after the pop. */
static bool compile_pop(struct instruction *in, const struct decoded *decoded)
{
    in->displacement += in->base == RSP ? 8 : 0;
    return is_64_bit(in, decoded);
}

static void run_leave(struct machine *m, const struct instruction *in)
{
    (void)in;
    uint64_t frame = m->registers[RBP];
    m->registers[RBP] = load(m, frame, 8);
    m->registers[RSP] = frame + 8;
}

static void run_push_flags(struct machine *m, const struct instruction *in)
{
    (void)in;
    const uint64_t resume_flag = 1 << 16;
    push(m, get_flags(m, ~resume_flag));
}

static void run_pop_flags(struct machine *m, const struct instruction *in)
{
    (void)in;
    const uint64_t modes = 1 << 8 | 1 << 14 | 1 << 18 | 1 << 21; /* TF, NT, AC and ID. */
    if ((load(m, m->registers[RSP], 8) ^ m->flags) & modes)
        machine_stop(m, RUNAHEAD_UNSUPPORTED);
    set_flags(m, STATUS_FLAGS | DF, pop(m), 0);
}

static void run_nothing(struct machine *m, const struct instruction *in)
{
    (void)m, (void)in;
}

static void run_prefetch(struct machine *m, const struct instruction *in)
{
    m->stored = address_of(m, in); /* Timed like a store: it fetches the line but does not wait. */
}

/* PREFETCHW's opcode with a register does nothing on Intel's processors, and faults on AMD's. */
static bool compile_no_operation(struct instruction *in, const struct decoded *decoded)
{
    (void)in;
    return decoded->info.opcode != 0x0d;
}

const struct form x86_moves[] = {
    FORM(MOV, run_move),
    FORM(MOVNTI, run_move),
    FORM(MOVZX, run_zero_extend, .compile = note_source_size),
    FORM(MOVSX, run_sign_extend, .compile = note_source_size),
    FORM(MOVSXD, run_sign_extend, .compile = note_source_size),
    FORM(LEA, run_load_address),
    CONDITIONAL_FORMS(CMOV, run_move_if, NULL),
    CONDITIONAL_FORMS(SET, run_set_if, NULL),
    FORM(CBW, run_widen_accumulator),
    FORM(CWDE, run_widen_accumulator),
    FORM(CDQE, run_widen_accumulator),
    FORM(CWD, run_spread_sign),
    FORM(CDQ, run_spread_sign),
    FORM(CQO, run_spread_sign),
    FORM(XCHG, run_exchange),
    FORM(XADD, NULL),
    FORM(CMPXCHG, NULL),
    FORM(CMPXCHG8B, NULL),
    FORM(CMPXCHG16B, NULL),
    FORM(BSWAP, NULL),
    FORM(PUSH, run_push, .compile = is_64_bit),
    FORM(POP, run_pop, .compile = compile_pop),
    FORM(LEAVE, run_leave, .compile = is_64_bit),
    FORM(PUSHFQ, run_push_flags),
    FORM(POPFQ, run_pop_flags),
    FORM(NOP, run_nothing, .compile = compile_no_operation),
    FORM(ENDBR64, run_nothing),
    FORM(PREFETCHNTA, run_prefetch),
    FORM(PREFETCHT0, run_prefetch),
    FORM(PREFETCHT1, run_prefetch),
    FORM(PREFETCHT2, run_prefetch),
    FORM(PREFETCHW, run_prefetch),
    FORM(LFENCE, run_nothing),
    FORM(SFENCE, run_nothing),
    FORM(MFENCE, run_nothing),
    {0},
};
