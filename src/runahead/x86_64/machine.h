/* SPDX-License-Identifier: MIT
 * The private copy of an x86-64 thread, and the functions by which handlers read and change it.
 *
 * A handler that cannot go on calls machine_stop(), which does not return. So each handler accesses
 * memory before it changes a register, and a stop leaves the state from before the instruction. */
#pragma once

#include <setjmp.h>
#include <string.h>

#include "runahead/ending.h"
#include "runahead/runahead.h"
#include "runahead/timing.h"

/* Operand numbers. 0 to 15 are the general registers, numbered as instructions encode them. */
enum {
    RAX,
    RCX,
    RDX,
    RBX,
    RSP,
    RBP,
    RSI,
    RDI,
    NO_REGISTER = 16, /* Always holds 0, for an address that lacks a base, index or segment. */
    FS_BASE,
    GS_BASE,
    BLOCK_START, /* These three are for ops (ops.h). This one holds the address of their block. */
    TEMPORARY,
    DISCARDED,
    HIGH_BYTE, /* AH, then CH, DH and BH. */
    MEMORY = HIGH_BYTE + 4,
    IMMEDIATE,
};

/* The timing model numbers the registers before HIGH_BYTE in the same way, and these after them. */
enum {
    FIRST_VECTOR = HIGH_BYTE,
    FIRST_MASK = FIRST_VECTOR + 32,
    TIMED_FLAGS = FIRST_MASK + 8,
    TIMED_X87_STACK,
};

_Static_assert((int)TIMED_X87_STACK < TIMING_NOTHING_WRITTEN, "The timing model lacks registers");

enum {
    CF = 1 << 0,
    PF = 1 << 2,
    AF = 1 << 4,
    ZF = 1 << 6,
    SF = 1 << 7,
    DF = 1 << 10,
    OF = 1 << 11,
    STATUS_FLAGS = CF | PF | AF | ZF | SF | OF,
};

struct machine;
struct instruction;
typedef void instruction_handler(struct machine *m, const struct instruction *in);

/* A decoded instruction, ready to run. */
struct instruction {
    instruction_handler *run;
    uint64_t address;
    union {
        uint64_t immediate; /* Sign-extended; for a relative branch, its target. */
        const struct native *native;
    };
    uint64_t displacement; /* With RIP added. */
    uint16_t mnemonic;
    uint8_t operands[3];
    uint8_t size;    /* Of its operands, in bytes. */
    uint8_t variant; /* Its meaning is up to the handler. */
    uint8_t base, index, scale, segment;
    bool short_address;
    uint8_t flow, length;
    uint8_t bytes[16];
    struct timing_use use;
};

/* As FNSAVE stores it. */
struct x87_state {
    uint32_t control, status, tags, pointers[4];
    uint8_t stack[8][10];
};

enum {
    MXCSR_FLAGS = 0x3f,
    MXCSR_MASKS = MXCSR_FLAGS << 7,
};

/* The status flags as ops keep them, which is quicker to make. */
struct short_flags {
    uint16_t codes;           /* As LAHF and SETO AL leave AX. Only SF, ZF, CF and OF count. */
    uint8_t result, operands; /* The low bytes of the result, and of the operands' XOR. */
};

struct machine {
    uint64_t registers[HIGH_BYTE];
    uint64_t rip;
    uint64_t flags;
    uint64_t undefined; /* The bits of `flags` that the architecture leaves undefined. */
    struct short_flags short_flags;
    bool jumped;
    uint64_t loaded, stored; /* The addresses that the current instruction has accessed, or 0. */
    int64_t deadline;        /* Of the burst, on the clock of `timing`. */
    struct overlay *memory;
    const struct runahead_thread *thread;
    enum runahead_end end;
    jmp_buf stop;

    /* The vector, mask and x87 state is read from the thread when first needed (xstate.h). During a
     * burst, our own MXCSR has the thread's rounding mode and flags. */
    bool has_vectors;
    uint32_t mxcsr;
    uint64_t masks[8];
    struct x87_state x87;
    uint64_t native_flags; /* The status flags, as a stub (native.h) reads and writes them. */
    _Alignas(64) uint8_t vectors[32][64];
    uint8_t native_operand[64]; /* A stub's memory operand. */

    struct timing timing;
};

static inline _Noreturn void machine_stop(struct machine *m, enum runahead_end end)
{
    m->end = end;
    longjmp(m->stop, 1); /* NOLINT(bugprone-*) */
}

static ALWAYS_INLINE uint64_t low_bytes(uint64_t value, unsigned size)
{
    return value & UINT64_MAX >> (64 - 8 * size);
}

static ALWAYS_INLINE int64_t sign_extended(uint64_t value, unsigned size)
{
    return (int64_t)(value << (64 - 8 * size)) >> (64 - 8 * size);
}

static ALWAYS_INLINE bool top_bit(uint64_t value, unsigned size)
{
    return value >> (8 * size - 1) & 1;
}

static inline void machine_refuse_memory(struct machine *m)
{
    machine_stop(m, m->memory->count == OVERLAY_MAX_PIECES ? RUNAHEAD_LIMIT : RUNAHEAD_MEMORY);
}

static inline void machine_read(struct machine *m, uint64_t address, void *out, size_t size)
{
    m->loaded = address;
    const uint8_t *bytes = overlay_find_fast(m->memory, address, size, OVERLAY_READ);
    if (likely(bytes))
        memcpy(out, bytes, size);
    else if (overlay_read(m->memory, address, out, size) < size)
        machine_refuse_memory(m);
}

static inline void machine_write(struct machine *m, uint64_t address, const void *data, size_t size)
{
    m->stored = address;
    uint8_t *bytes = overlay_find_fast(m->memory, address, size, OVERLAY_WRITE);
    if (likely(bytes))
        memcpy(bytes, data, size);
    else if (overlay_write(m->memory, address, data, size) < size)
        machine_refuse_memory(m);
}

static COLD __attribute__((unused)) uint64_t load_slowly(struct machine *m, uint64_t address,
                                                         unsigned size)
{
    uint64_t value = 0;
    machine_read(m, address, &value, size);
    return value;
}

static COLD __attribute__((unused)) void store_slowly(struct machine *m, uint64_t address,
                                                      unsigned size, uint64_t value)
{
    machine_write(m, address, &value, size);
}

static ALWAYS_INLINE uint64_t load(struct machine *m, uint64_t address, unsigned size)
{
    m->loaded = address;
    const uint8_t *bytes = overlay_find_fast(m->memory, address, 8, OVERLAY_READ);
    if (unlikely(!bytes))
        return load_slowly(m, address, size);
    uint64_t word;
    memcpy(&word, bytes, 8);
    return low_bytes(word, size);
}

static ALWAYS_INLINE void store(struct machine *m, uint64_t address, unsigned size, uint64_t value)
{
    m->stored = address;
    uint8_t *bytes = overlay_find_fast(m->memory, address, 8, OVERLAY_WRITE);
    if (unlikely(!bytes)) {
        store_slowly(m, address, size, value);
        return;
    }
    uint64_t word;
    memcpy(&word, bytes, 8);
    word ^= low_bytes(word ^ value, size);
    memcpy(bytes, &word, 8);
}

static ALWAYS_INLINE uint64_t address_with(const struct machine *m, const struct instruction *in,
                                           uint64_t index)
{
    uint64_t offset = m->registers[in->base] + index * in->scale + in->displacement;
    return (in->short_address ? (uint32_t)offset : offset) + m->registers[in->segment];
}

static ALWAYS_INLINE uint64_t address_of(const struct machine *m, const struct instruction *in)
{
    return address_with(m, in, m->registers[in->index]);
}

static ALWAYS_INLINE uint64_t get_sized(struct machine *m, const struct instruction *in,
                                        unsigned operand, unsigned size)
{
    if (operand == MEMORY)
        return load(m, address_of(m, in), size);
    uint64_t value;
    if (operand == IMMEDIATE)
        value = in->immediate;
    else if (likely(operand < HIGH_BYTE))
        value = m->registers[operand];
    else
        value = m->registers[operand - HIGH_BYTE] >> 8;
    return low_bytes(value, size);
}

static ALWAYS_INLINE void set_register(struct machine *m, unsigned number, unsigned size,
                                       uint64_t value)
{
    if (unlikely(number >= HIGH_BYTE)) {
        uint64_t *whole = &m->registers[number - HIGH_BYTE];
        *whole = (*whole & ~(uint64_t)0xff00) | (value & 0xff) << 8;
        return;
    }
    uint64_t old = size < 4 ? m->registers[number] : 0;
    m->registers[number] = old ^ low_bytes(old ^ value, size);
}

/* get() reads and put() writes the instruction's operand `which`, counted in Intel's order. */
static ALWAYS_INLINE uint64_t get(struct machine *m, const struct instruction *in, unsigned which)
{
    return get_sized(m, in, in->operands[which], in->size);
}

static ALWAYS_INLINE void put(struct machine *m, const struct instruction *in, unsigned which,
                              uint64_t value)
{
    if (in->operands[which] == MEMORY)
        store(m, address_of(m, in), in->size, value);
    else
        set_register(m, in->operands[which], in->size, value);
}

/* Sets the flags in `defined` to their `values`, and marks those in `undefined` as undefined. */
static ALWAYS_INLINE void set_flags(struct machine *m, uint64_t defined, uint64_t values,
                                    uint64_t undefined)
{
    m->flags = (m->flags & ~defined) | (values & defined);
    m->undefined = (m->undefined & ~defined) | undefined;
}

/* Multiplies rather than branches, because the thread's data would make a branch unpredictable. */
static ALWAYS_INLINE uint64_t flag_if(uint64_t flag, bool condition)
{
    return flag * condition;
}

static ALWAYS_INLINE uint64_t flags_of_result(uint64_t result, unsigned size)
{
    return flag_if(ZF, !low_bytes(result, size)) | flag_if(SF, top_bit(result, size)) |
           flag_if(PF, !__builtin_parity((uint8_t)result));
}

static ALWAYS_INLINE uint64_t flags_of_difference(uint64_t a, uint64_t b, uint64_t result,
                                                  unsigned size)
{
    return flags_of_result(result, size) | ((a ^ b ^ result) & AF) |
           flag_if(CF, top_bit((~a & b) | (~(a ^ b) & result), size)) |
           flag_if(OF, top_bit((a ^ b) & (a ^ result), size));
}

static ALWAYS_INLINE uint64_t get_flags(struct machine *m, uint64_t wanted)
{
    if (unlikely(m->undefined & wanted))
        machine_stop(m, RUNAHEAD_UNDEFINED);
    return m->flags & wanted;
}

/* `code` is as in the low bits of Jcc's opcode. */
static ALWAYS_INLINE uint16_t flags_of_condition(unsigned code)
{
    static const uint16_t tested[] = {OF, CF, ZF, CF | ZF, SF, PF, SF | OF, SF | OF | ZF};
    return tested[code / 2];
}

static ALWAYS_INLINE bool condition_holds(struct machine *m, unsigned code)
{
    uint64_t set = get_flags(m, flags_of_condition(code));
    if (code >= 12) /* Less: SF differs from OF. */
        set = (set ^ (set & OF) >> 4) & (SF | ZF);
    return (set != 0) != (code & 1);
}

static ALWAYS_INLINE void push(struct machine *m, uint64_t value)
{
    store(m, m->registers[RSP] - 8, 8, value);
    m->registers[RSP] -= 8;
}

static ALWAYS_INLINE uint64_t pop(struct machine *m)
{
    uint64_t value = load(m, m->registers[RSP], 8);
    m->registers[RSP] += 8;
    return value;
}
