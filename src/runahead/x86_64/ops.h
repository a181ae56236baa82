/* SPDX-License-Identifier: MIT
 * Ops: the steps into which instructions are translated, and the blocks that hold them.
 *
 * A common instruction becomes one to three ops. There are few kinds, and sizes and operands are
 * data, because the tracer's caches and branch predictor are cold in every burst. Any other
 * instruction becomes one GENERAL op, which calls its handler (forms.h).
 *
 * The ops of an instruction change nothing but TEMPORARY until none of them can end the burst. */
#pragma once

#include "base/bytes.h"
#include "runahead/x86_64/machine.h"

/* In these comments, `address` is base + (index << scale) + displacement, `left` is the register
 * `base`, and `right` is the register `source` plus the immediate. `target` gets the result, with
 * zeros above the op's size. */
#define EACH_INNER_OP(X)                                                                           \
    X(ADDRESS, address)   /* LEA, and MOV and MOVZX without memory. The variant is its latency. */ \
    X(CONSTANT, constant) /* The displacement is the low half, and the immediate the high half. */ \
    X(MERGE, merge)       /* Puts `right` in the low bytes of `target`, and keeps the others. */   \
    X(EXTEND, extend)     /* Sign-extends `left`. The variant is as `shift`, for its size. */      \
    X(SWAP_BYTES, swap_bytes)                                                                      \
    X(LOAD, load)                     /* The variant of each access is its size less 1. */         \
    X(LOAD_TO_CHANGE, load_to_change) /* Also needs the right to write. */                         \
    X(STORE, store)                   /* Of `right`. */                                            \
    X(PUSH, push)                                                                                  \
    X(POP, pop)                                                                                    \
    X(ADD, add)                                                                                    \
    X(SUBTRACT, subtract)                                                                          \
    X(STEP, step) /* INC or DEC, by the immediate. */                                              \
    X(AND, and)                                                                                    \
    X(OR, or)                                                                                      \
    X(XOR, xor)                                                                                    \
    X(COMPLEMENT, complement)                                                                      \
    X(MULTIPLY, multiply)                                                                          \
    X(SHIFT_LEFT, shift_left) /* The variant of each shift is the mask of its count. */            \
    X(SHIFT_RIGHT, shift_right)                                                                    \
    X(SHIFT_SIGNED, shift_signed)                                                                  \
    X(ROTATE, rotate) /* Left by the immediate. The variant is the result's bit that CF gets. */   \
    X(TEST_BIT, test_bit)                                                                          \
    X(COUNT_ZEROS, count_zeros)   /* TZCNT of `right`. */                                          \
    X(FIND_TOP_BIT, find_top_bit) /* BSR of `right`, where `left` is the target's old value. */    \
    X(MOVE_IF, move_if)           /* The immediate of a conditional op is an op_condition(). */    \
    X(SET_IF, set_if)                                                                              \
    X(LOAD_VECTOR, load_vector) /* SSE's moves. The immediate masks the address bits that must */  \
    X(STORE_VECTOR, store_vector) /* be 0. Vectors are numbered from FIRST_VECTOR. */              \
    X(XOR_VECTOR, xor_vector)     /* Of `base` and `source`, either of which may be missing. */    \
    X(GENERAL, general)           /* The immediate is an index in the cache of instructions. */

/* Each block ends with one of these. A displacement counts from the block's start. */
#define EACH_LAST_OP(X)                                                                            \
    X(JUMP_IF, jump_if)                                                                            \
    X(JUMP, jump) /* To `address`, as is a call. */                                                \
    X(CALL, call)                                                                                  \
    X(RETURN, return)                                                                              \
    X(FOLLOW, follow) /* Goes where the GENERAL op before it has led. */                           \
    X(FALL, fall)     /* Goes on at the block's end. It belongs to no instruction. */

/* An op that is often followed by one kind has a kind for that case, which goes on to the second op
 * without looking at it. A pair may be the second of a later pair. */
#define EACH_PAIR(X)                                                                               \
    X(SUBTRACT, subtract, JUMP_IF)                                                                 \
    X(AND, and, JUMP_IF)                                                                           \
    X(LOAD, load, SUBTRACT_JUMP_IF)                                                                \
    X(LOAD, load, AND_JUMP_IF)                                                                     \
    X(LOAD, load, LOAD)                                                                            \
    X(LOAD, load, STORE)                                                                           \
    X(LOAD, load, ADDRESS)                                                                         \
    X(ADD, add, STORE)                                                                             \
    X(LOAD_TO_CHANGE, load_to_change, ADD_STORE)                                                   \
    X(ADDRESS, address, CALL)                                                                      \
    X(ADDRESS, address, ADDRESS_CALL)                                                              \
    X(ADDRESS, address, ADDRESS)                                                                   \
    X(ADDRESS, address, SHIFT_RIGHT)                                                               \
    X(PUSH, push, PUSH)                                                                            \
    X(POP, pop, RETURN)                                                                            \
    X(POP, pop, POP_RETURN)                                                                        \
    X(POP, pop, POP)

#define OP_KIND(name, function) OP_##name,
#define PAIR_KIND(first, function, second) OP_##first##_##second,
enum op_kind {
    EACH_INNER_OP(OP_KIND) EACH_LAST_OP(OP_KIND) EACH_PAIR(PAIR_KIND) OP_KIND_COUNT
};
#undef OP_KIND
#undef PAIR_KIND

/* The kind of an op that is followed by one of the kind `second`. */
static inline uint8_t op_paired(uint8_t first, uint8_t second)
{
#define ENTRY(first, function, second) [OP_##first][OP_##second] = OP_##first##_##second,
    static const uint8_t pairs[OP_FALL + 1][OP_KIND_COUNT] = {EACH_PAIR(ENTRY)};
#undef ENTRY
    return pairs[first][second] ?: first;
}

/* The kind that an op would have alone. */
static inline uint8_t op_unpaired(uint8_t kind)
{
#define ENTRY(first, function, second) OP_##first,
    static const uint8_t firsts[] = {EACH_PAIR(ENTRY)};
#undef ENTRY
    return kind > OP_FALL ? firsts[kind - OP_FALL - 1] : kind;
}

struct op {
    uint8_t kind;
    uint8_t target, source, base, index; /* NO_REGISTER for an input that it lacks. */
    uint8_t scale;
    uint8_t shift; /* 64 less its size in bits. */
    uint8_t variant;
    int32_t displacement, immediate;
};

enum {
    MOST_OPS_OF_INSTRUCTION = 3,
    BLOCK_MOST_OPS = 64,
    BLOCK_MOST_BYTES = 192,
    BLOCK_ALIGNMENT = 16,
};

/* Instructions of which only the last may branch. After the ops come their `offsets`, and then the
 * bytes of the instructions. Blocks name each other by place in the cache, where 0 is no block. */
struct block {
    uint64_t address;
    uint32_t checked_burst; /* The last burst that compared its bytes with the thread's code. */
    uint32_t successors[2]; /* What last ran next: if it did not branch, and if it did. */
    uint32_t next_in_bucket;
    uint8_t op_count, instruction_count;
    uint8_t size, last_offset; /* In bytes: of all its instructions, and of all but the last. */
    uint8_t flow;              /* Of its last instruction. */
    _Alignas(BLOCK_ALIGNMENT) struct op ops[];
};

enum {
    BLOCK_MOST_ROOM = sizeof(struct block) + BLOCK_MOST_OPS * (sizeof(struct op) + 1) +
                      BLOCK_MOST_BYTES + BLOCK_ALIGNMENT,
};

/* For each op, the distance of its instruction from the block's start. */
static inline uint8_t *block_offsets(struct block *block)
{
    return (uint8_t *)(block->ops + block->op_count);
}

static inline uint8_t *block_bytes(struct block *block)
{
    return block_offsets(block) + block->op_count;
}

/* The high half is the flags that a condition tests. The low half has a bit for each value of SF,
 * ZF, CF and OF, in that order from the top, which tells whether the condition holds. `code` is as
 * in the low bits of Jcc's opcode, and does not test PF. */
static inline int32_t op_condition(unsigned code)
{
    enum {
        S = 0xff00,
        Z = 0xf0f0,
        C = 0xcccc,
        O = 0xaaaa
    };
    static const uint16_t holds[] = {O, C, Z, C | Z, S, 0, S ^ O, (S ^ O) | Z};
    return (int32_t)flags_of_condition(code) << 16 | (holds[code / 2] ^ (code & 1 ? 0xffff : 0));
}

struct translation {
    struct op ops[MOST_OPS_OF_INSTRUCTION];
    uint8_t op_count, length, flow;
};

enum {
    TRANSLATE_READS = 32, /* The bytes that translate() may read, however short the instruction. */
};

/* Translates the instruction at `code`, which lies `offset` bytes into its block. False unless it
 * is a common one. */
bool translate(const uint8_t *code, unsigned offset, struct translation *out);
