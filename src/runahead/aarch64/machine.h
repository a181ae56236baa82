/* SPDX-License-Identifier: MIT
 * The interpreter's copy of an AArch64 thread, and what the forms of instruction share. The forms
 * follow the pseudocode of the Arm ARM, chapters C6 and C7. */
#pragma once

#include <setjmp.h>

#include "arch/aarch64/aarch64.h"
#include "runahead/ending.h"
#include "runahead/runahead.h"
#include "runahead/timing.h"

enum {
    /* Indexes of `x`. A field that names register 31 is decoded to one of these. */
    STACK_POINTER = 31,
    ZERO,
    DISCARDED,

    /* The timing model's numbers. A general register has its own, and vectors share the rest. */
    TIMED_FLAGS = 32,
    TIMED_VECTORS,
    TIMED_VECTOR_COUNT = TIMING_NOTHING_WRITTEN - TIMED_VECTORS,

    FLAG_V = 1 << 0,
    FLAG_C = 1 << 1,
    FLAG_Z = 1 << 2,
    FLAG_N = 1 << 3,
    FLAGS_SHIFT = 28, /* In PSTATE. */

    FPCR_TRAPS = 0x9f00,
    LONGEST_SCALABLE = 256, /* In bytes. */
};

struct machine {
    struct user_fpsimd_struct vectors; /* First, for the stubs. Loaded when first needed. */
    uint64_t x[DISCARDED + 1];
    uint64_t pc; /* While an instruction runs, its own address. */
    uint64_t next;
    uint32_t flags;
    bool jumped, has_vectors, has_thread_pointer;
    uint64_t thread_pointer;
    uint64_t exclusive; /* The address of the last exclusive load; 0 once that has lapsed. */

    /* Of SVE's registers, only what the burst has itself written is known. */
    size_t scalable_size; /* 0 until it is needed. */
    uint32_t known_scalables;
    uint16_t known_predicates;
    uint16_t active_bytes[16]; /* Of a predicate: how many leading bytes it selects. */
    uint8_t scalables[32][LONGEST_SCALABLE];

    uint64_t loaded, stored; /* The addresses that the instruction has accessed, or 0. */
    int64_t deadline;
    struct overlay *memory;
    const struct runahead_thread *thread;
    enum runahead_end end;
    jmp_buf stop;
    struct timing timing;
};

struct instruction;
typedef void instruction_runner(struct machine *m, const struct instruction *in);

/* What an instruction does is the same at any address, so one is decoded for each distinct word. */
struct instruction {
    instruction_runner *run;
    uint64_t value; /* An immediate, or the address of a stub. */
    uint32_t word;
    uint8_t d, n, m, a; /* Registers, as the form has it. */
    enum flow flow;
    uint8_t end; /* For run_stop(): an enum runahead_end. */
    struct timing_use use;
};

/* Ends the burst before the instruction, which must not have changed anything yet. */
_Noreturn void machine_stop(struct machine *m, enum runahead_end end);

/* Gives the processor's FPCR and FPSR to the thread, which they then belong to until the run ends.
 */
void machine_load_vectors(struct machine *m);

static inline void machine_need_vectors(struct machine *m)
{
    if (unlikely(!m->has_vectors))
        machine_load_vectors(m);
}

/* The bytes of a vector that is about to be written. */
static inline uint8_t *machine_write_vector(struct machine *m, unsigned number)
{
    m->known_scalables &= ~(1U << number % 32);
    return (uint8_t *)&m->vectors.vregs[number % 32];
}

void machine_read_slowly(struct machine *m, uint64_t address, void *out, size_t size);
void machine_write_slowly(struct machine *m, uint64_t address, const void *data, size_t size);

/* Linux has the processor ignore the top byte of an address. */
static inline uint64_t untagged(uint64_t address)
{
    return address << 8 >> 8;
}

static ALWAYS_INLINE void machine_read(struct machine *m, uint64_t address, void *out, size_t size)
{
    const uint8_t *bytes =
        overlay_find_fast(m->memory, m->loaded = untagged(address), size, OVERLAY_READ);
    if (likely(bytes))
        memcpy(out, bytes, size);
    else
        machine_read_slowly(m, m->loaded, out, size);
}

static ALWAYS_INLINE void machine_write(struct machine *m, uint64_t address, const void *data,
                                        size_t size)
{
    uint8_t *bytes =
        overlay_find_fast(m->memory, m->stored = untagged(address), size, OVERLAY_WRITE);
    if (likely(bytes))
        memcpy(bytes, data, size);
    else
        machine_write_slowly(m, m->stored, data, size);
}

static inline uint32_t field(const struct instruction *in, unsigned low_bit, unsigned bits)
{
    return aarch64_field(in->word, low_bit, bits);
}

static inline bool bit(const struct instruction *in, unsigned number)
{
    return in->word >> number & 1;
}

static inline uint64_t low_bits(unsigned count)
{
    return count < 64 ? (UINT64_C(1) << count) - 1 : UINT64_MAX;
}

static inline uint64_t sign_extended(uint64_t value, unsigned bits)
{
    return (uint64_t)((int64_t)(value << (64 - bits)) >> (64 - bits));
}

/* `option` is the field of that name: the size is in its low bits, and then comes the sign. */
static inline uint64_t extended(uint64_t value, unsigned option)
{
    unsigned bits = 8U << option % 4;
    return option & 4 ? sign_extended(value, bits) : value & low_bits(bits);
}

bool condition_holds(uint32_t flags, unsigned condition);

/* The flags that a subtraction of numbers with so many bits would set. */
uint32_t flags_of_comparison(uint64_t first, uint64_t second, unsigned bits);

/* How a field's register is read or written, which decides what number 31 is. */
static inline uint8_t source_at(const struct instruction *in, unsigned low_bit)
{
    return (uint8_t)(field(in, low_bit, 5) == 31 ? ZERO : field(in, low_bit, 5));
}

static inline uint8_t target_at(const struct instruction *in, unsigned low_bit)
{
    return (uint8_t)(field(in, low_bit, 5) == 31 ? DISCARDED : field(in, low_bit, 5));
}

static inline uint8_t base_at(const struct instruction *in, unsigned low_bit)
{
    return (uint8_t)field(in, low_bit, 5);
}

static inline uint8_t timed_source(uint8_t x)
{
    return x >= ZERO ? TIMING_NOTHING_READ : x;
}

static inline uint8_t timed_target(uint8_t x)
{
    return x >= ZERO ? TIMING_NOTHING_WRITTEN : x;
}

static inline uint8_t timed_vector(unsigned number)
{
    return (uint8_t)(TIMED_VECTORS + number % TIMED_VECTOR_COUNT);
}

/* Each decoder gets an instruction that ends the burst as unsupported, reads and writes nothing,
 * and takes a cycle. It leaves alone one that it does not know. */
void decode_immediate_form(struct instruction *in);
void decode_register_form(struct instruction *in);
void decode_control(struct instruction *in);
void decode_access(struct instruction *in);
void decode_atomic(struct instruction *in);
void decode_structures(struct instruction *in);
void decode_scalable(struct instruction *in);

void run_stop(struct machine *m, const struct instruction *in);
void run_nothing(struct machine *m, const struct instruction *in);

/* An address as the processor has it without its signature. */
uint64_t without_signature(uint64_t address);
