/* SPDX-License-Identifier: MIT
 * What an instruction of x86-64 or AArch64 does to the flow of control, on any host. */
#pragma once

#include "base/bytes.h"

/* Those after BRANCH_CONDITIONAL never go on to the next instruction without a taken branch. */
enum __attribute__((packed)) branch_kind {
    BRANCH_NONE,
    BRANCH_TRAP, /* Also bytes that are no instruction. */
    BRANCH_CONDITIONAL,
    BRANCH_JUMP,
    BRANCH_INDIRECT_JUMP,
    BRANCH_CALL,
    BRANCH_INDIRECT_CALL,
    BRANCH_RETURN,
};

/* Rough times of instructions, in thirds of a cycle. */
enum {
    COST_SIMPLE = 1,
    COST_BRANCH = 2,
    COST_MULTIPLY = 3,
    COST_DIVIDE = 40,
    COST_ATOMIC = 55,
};

struct classified {
    uint64_t address;
    int32_t distance; /* From `address` to the target of a direct branch. */
    uint8_t size;
    enum branch_kind kind;
    uint8_t cost;
};

static inline bool branch_is_call(enum branch_kind kind)
{
    return kind == BRANCH_CALL || kind == BRANCH_INDIRECT_CALL;
}

static inline bool branch_is_direct_jump(enum branch_kind kind)
{
    return kind == BRANCH_JUMP || kind == BRANCH_CONDITIONAL;
}

static inline uint64_t classified_target(const struct classified *in)
{
    return in->address + (uint64_t)(int64_t)in->distance;
}

/* Each reads the instruction at the start of `code`, which is not empty. Its size is at least 1,
 * and its address is left 0. */
struct classified classify_x86_64(whet_bytes code);
struct classified classify_aarch64(whet_bytes code);
