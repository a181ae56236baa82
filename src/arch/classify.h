/* SPDX-License-Identifier: MIT
 * What a descriptor reads from instructions: above all, what each does to the flow of control. */
#pragma once

#include "base/bytes.h"

/* The kinds after BRANCH_CONDITIONAL never fall through to the next instruction. */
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

/* An instruction as an assembler would take it. */
struct spelled {
    char text[160];
};

/* What one instruction tells of its function's calls and frame pointer. */
struct frame_clues {
    int64_t distance; /* To the target of a direct call or unconditional jump; otherwise 0. */
    uint8_t size;     /* 0 if the bytes are no instruction. */
    bool is_branch, is_call, sets_frame_pointer;
    bool needs_frame_pointer; /* It aligns the stack, or sizes the frame at run time. */
};

/* How far the frame pointer is above the stack pointer. `most` is UINT64_MAX if it has no bound. */
struct frame_depth {
    uint64_t least, most;
};

/* A search for direct calls and jumps that does not disassemble. Fill `code` and zero the rest. */
struct call_scan {
    whet_bytes code;
    /* The last branch found, as offsets in `code`. A target outside `code` may wrap around. */
    uint64_t source, target;
    size_t next; /* The offset at which the search goes on. */
};

struct jump_table {
    uint64_t address;
    bool is_relative; /* Its entries are 32-bit distances from its start, rather than addresses. */
};
