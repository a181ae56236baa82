/* SPDX-License-Identifier: MIT
 * Branches, hints, barriers and the system registers that programs may use.
 *
 * Only the thread has the keys that sign its pointers. So signing leaves a pointer as it is, and
 * authenticating strips whatever signature it has. A program that passes its checks cannot tell. */
#include "runahead/aarch64/machine.h"

enum {
    /* System registers, by bits 5 to 19 of MRS and MSR. */
    SYSTEM_CACHE_TYPE = 0x5801,
    SYSTEM_ZEROED_BLOCK = 0x5807,
    SYSTEM_FLAGS = 0x5a10,
    SYSTEM_FPCR = 0x5a20,
    SYSTEM_FPSR = 0x5a21,
    SYSTEM_THREAD_POINTER = 0x5e82,
    SYSTEM_FREQUENCY = 0x5f00,
    LARGEST_ZEROED_BLOCK = 2048,
};

#define READ_SYSTEM(name)                                                                          \
    ({                                                                                             \
        uint64_t value_;                                                                           \
        __asm__ volatile("mrs %0, " name : "=r"(value_));                                          \
        value_;                                                                                    \
    })

/* XPACLRI is a hint, which a processor without signatures passes over. */
uint64_t without_signature(uint64_t address)
{
    register uint64_t link __asm__("x30") = address;
    __asm__("hint #7" : "+r"(link));
    return link;
}

void run_stop(struct machine *m, const struct instruction *in)
{
    machine_stop(m, in->end);
}

void run_nothing(struct machine *m, const struct instruction *in)
{
    (void)m, (void)in;
}

static void jump_if(struct machine *m, bool is_taken, uint64_t target)
{
    m->jumped = is_taken;
    m->next = is_taken ? target : m->next;
}

static void run_jump(struct machine *m, const struct instruction *in)
{
    m->x[in->d] = m->next;
    jump_if(m, true, m->pc + in->value);
}

static void run_jump_by_flags(struct machine *m, const struct instruction *in)
{
    jump_if(m, condition_holds(m->flags, field(in, 0, 4)), m->pc + in->value);
}

static void run_jump_by_value(struct machine *m, const struct instruction *in)
{
    jump_if(m, (m->x[in->n] << (bit(in, 31) ? 0 : 32) != 0) == bit(in, 24), m->pc + in->value);
}

static void run_jump_by_bit(struct machine *m, const struct instruction *in)
{
    unsigned number = field(in, 31, 1) << 5 | field(in, 19, 5);
    jump_if(m, (m->x[in->n] >> number & 1) == bit(in, 24), m->pc + in->value);
}

static void run_jump_to_register(struct machine *m, const struct instruction *in)
{
    uint64_t target = bit(in, 11) ? without_signature(m->x[in->n]) : m->x[in->n];
    m->x[in->d] = m->next;
    jump_if(m, true, untagged(target));
}

static void run_strip_in_place(struct machine *m, const struct instruction *in)
{
    m->x[in->d] = without_signature(m->x[in->d]);
}

static void run_clear_exclusive(struct machine *m, const struct instruction *in)
{
    (void)in;
    m->exclusive = 0;
}

static void run_zero_block(struct machine *m, const struct instruction *in)
{
    static const uint8_t zeros[LARGEST_ZEROED_BLOCK];
    uint64_t size = UINT64_C(4) << (READ_SYSTEM("dczid_el0") & 15);
    if (size > sizeof zeros)
        machine_stop(m, RUNAHEAD_UNSUPPORTED);
    machine_write(m, m->x[in->n] & -size, zeros, size);
}

static uint64_t read_system(struct machine *m, unsigned which)
{
    const struct runahead_thread *thread = m->thread;
    uint64_t value;
    switch (which) {
    case SYSTEM_CACHE_TYPE:
        return READ_SYSTEM("ctr_el0");
    case SYSTEM_ZEROED_BLOCK:
        return READ_SYSTEM("dczid_el0");
    case SYSTEM_FREQUENCY:
        return READ_SYSTEM("cntfrq_el0");
    case SYSTEM_FLAGS:
        return (uint64_t)m->flags << FLAGS_SHIFT;
    case SYSTEM_FPCR:
    case SYSTEM_FPSR:
        machine_need_vectors(m);
        return which == SYSTEM_FPCR ? READ_SYSTEM("fpcr") : READ_SYSTEM("fpsr");
    case SYSTEM_THREAD_POINTER:
        if (!m->has_thread_pointer &&
            !thread->read_registers(thread->context, NT_ARM_TLS, &m->thread_pointer, sizeof value))
            break;
        m->has_thread_pointer = true;
        return m->thread_pointer;
    default:
        break;
    }
    machine_stop(m, RUNAHEAD_UNSUPPORTED);
}

static void run_read_system(struct machine *m, const struct instruction *in)
{
    m->x[in->d] = read_system(m, field(in, 5, 15));
}

static void run_write_system(struct machine *m, const struct instruction *in)
{
    unsigned which = field(in, 5, 15);
    uint64_t value = m->x[in->n];
    if (which == SYSTEM_FLAGS) {
        m->flags = value >> FLAGS_SHIFT & 15;
        return;
    }
    if (which != SYSTEM_FPSR && (which != SYSTEM_FPCR || value & FPCR_TRAPS))
        machine_stop(m, RUNAHEAD_UNSUPPORTED);
    machine_need_vectors(m);
    if (which == SYSTEM_FPCR) /* NOLINT(bugprone-branch-clone): it does not read assembly. */
        __asm__ volatile("msr fpcr, %0" : : "r"(value));
    else
        __asm__ volatile("msr fpsr, %0" : : "r"(value));
}

static void decode_hint(struct instruction *in)
{
    enum {
        YIELD = 1,
        WFI = 3,
        XPACLRI = 7,
        AUTIA1716 = 12,
        AUTIB1716 = 14,
        AUTIAZ = 28,
        AUTIBSP = 31,
        CHKFEAT = 40
    };
    unsigned hint = field(in, 5, 7);
    bool is_of_x17 = hint == AUTIA1716 || hint == AUTIB1716;
    if (hint >= YIELD && hint <= WFI) {
        in->end = RUNAHEAD_SPINNING;
    } else if (is_of_x17 || hint == XPACLRI || (hint >= AUTIAZ && hint <= AUTIBSP)) {
        in->d = is_of_x17 ? 17 : AARCH64_LINK;
        in->run = run_strip_in_place;
    } else if (hint != CHKFEAT) {
        in->run = run_nothing;
    }
}

/* Programs use ISB to wait a moment, as x86's do PAUSE, and before they read the clock. */
static void decode_barrier(struct instruction *in)
{
    enum {
        CLREX = 2,
        DSB = 4,
        DMB,
        ISB
    };
    unsigned kind = field(in, 5, 3);
    in->use.latency = 10 * TIMING_CYCLE;
    if (kind == CLREX)
        in->run = run_clear_exclusive;
    else if (kind == DSB || kind == DMB)
        in->run = run_nothing;
    else if (kind == ISB)
        in->end = RUNAHEAD_SPINNING;
}

static void decode_system(struct instruction *in)
{
    uint32_t word = in->word;
    if ((word & 0xfffff01f) == 0xd503201f) {
        decode_hint(in);
    } else if ((word & 0xfffff01f) == 0xd503301f) {
        decode_barrier(in);
    } else if ((word & 0xffffffe0) == 0xd50b7420) { /* DC ZVA */
        in->n = source_at(in, 0);
        in->run = run_zero_block;
    } else if ((word & 0xfff00000) == 0xd5300000) {
        in->d = target_at(in, 0);
        in->run = run_read_system;
    } else if ((word & 0xfff00000) == 0xd5100000) {
        in->n = source_at(in, 0);
        in->run = run_write_system;
    } else if ((word & 0xffe0001f) == AARCH64_CALL_KERNEL) {
        in->end = RUNAHEAD_SYSTEM_CALL;
    } else if ((word & 0xff000000) == 0xd4000000) {
        in->end = RUNAHEAD_FAULT;
    }
}

/* BR, BLR and RET, and their kin that authenticate. */
static void decode_jump_to_register(struct instruction *in)
{
    uint32_t word = in->word;
    bool returns_signed = (word & 0xfffffbff) == 0xd65f0bff;
    bool is_plain = (word & 0xff9ffc1f) == 0xd61f0000 && field(in, 21, 2) != 3;
    if (!is_plain && !returns_signed && (word & 0xffdff81f) != 0xd61f081f &&
        (word & 0xffdff800) != 0xd71f0800)
        return;
    in->n = returns_signed ? AARCH64_LINK : source_at(in, 5);
    in->d = bit(in, 21) ? AARCH64_LINK : DISCARDED;
    in->flow = bit(in, 22) ? FLOW_RETURN : FLOW_JUMP;
    in->run = run_jump_to_register;
}

void decode_control(struct instruction *in)
{
    uint32_t word = in->word;
    in->value = (uint64_t)aarch64_signed_field(word, 5, 19) * 4;
    in->flow = FLOW_CONDITIONAL;
    if ((word & 0x7c000000) == 0x14000000) {
        in->value = (uint64_t)aarch64_signed_field(word, 0, 26) * 4;
        in->d = bit(in, 31) ? AARCH64_LINK : DISCARDED;
        in->flow = FLOW_JUMP;
        in->run = run_jump;
    } else if ((word & 0xff000010) == 0x54000000) {
        in->use.reads[1] = TIMED_FLAGS;
        in->run = run_jump_by_flags;
    } else if ((word & 0x7c000000) == 0x34000000) {
        in->value = bit(in, 25) ? (uint64_t)aarch64_signed_field(word, 5, 14) * 4 : in->value;
        in->n = source_at(in, 0);
        in->run = bit(in, 25) ? run_jump_by_bit : run_jump_by_value;
    } else {
        in->flow = FLOW_NEXT;
        decode_system(in);
        decode_jump_to_register(in);
    }
    in->use.reads[0] = timed_source(in->n);
    in->use.writes[0] = timed_target(in->d);
}
