/* SPDX-License-Identifier: MIT
 * Splits an x86-64 instruction into its fields: enough to follow control flow and the stack
 * pointer (Intel SDM volume 2, chapter 2 and appendix A). */
#pragma once

#include "base/bytes.h"

/* The encoding's register numbers, which are not DWARF's. */
enum {
    X86_RSP = 4,
    X86_RBP = 5,
    X86_RIP = 16,
    X86_OTHER, /* An address with an index, or with no base. */
};

enum {
    X86_ESCAPED = 0x0f00, /* Added to an opcode that follows 0F. */
    X86_VECTOR = 0xffff,  /* Stands for every opcode of the three-byte maps, VEX and EVEX. */
};

struct x86_instruction {
    uint16_t opcode;
    uint8_t size;
    bool wide;      /* REX.W */
    bool in_memory; /* The r/m operand is at `base` + `displacement`; otherwise it is `base`. */
    uint8_t reg;    /* ModRM's, or the register in the opcode's low bits. */
    uint8_t base;
    int32_t displacement;
    int64_t immediate; /* Or a branch's distance. */
};

/* False if `code` does not start with a whole instruction. */
bool x86_decode(whet_bytes code, struct x86_instruction *out);

enum x86_flow {
    X86_NEXT,
    X86_CALL,
    X86_RETURN,
    X86_BRANCH, /* Conditional. */
    X86_JUMP,
    X86_INDIRECT_JUMP,
    X86_TRAP,
};

enum x86_flow x86_flow(const struct x86_instruction *in);
