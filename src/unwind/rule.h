/* SPDX-License-Identifier: MIT
 * A rule says how to get from the frame at one address to its caller. */
#pragma once

#include "dwarf/cfi/rows.h"
#include "unwind/unwind.h"

enum {
    SAVED_COUNT = 6,
    SAVED_RBP = 0, /* Its index in `saved_registers`. */
    SAVED_MASK = 1 << UNWIND_RBX | 1 << UNWIND_RBP | 0xf << UNWIND_R12,
    ALWAYS_KNOWN = 1 << UNWIND_RSP | 1 << UNWIND_RIP,
};

/* The registers that a callee preserves. */
static const uint8_t saved_registers[SAVED_COUNT] = {
    UNWIND_RBP, UNWIND_RBX, UNWIND_R12, UNWIND_R12 + 1, UNWIND_R12 + 2, UNWIND_R15,
};

enum rule_kind {
    RULE_NONE,
    RULE_OFFSETS,       /* The CFA is a register plus an offset, with the return address below. */
    RULE_INFERRED,      /* The same, but read from the code, so its result must be checked. */
    RULE_GENERAL,       /* Any other row of CFI. */
    RULE_FRAME_POINTER, /* Nothing is known against there being one. */
    RULE_SIGRETURN,     /* The stack pointer is at the kernel's ucontext. */
    RULE_OUTERMOST,
};

struct general_rule {
    whet_cfi_cfa cfa;
    uint64_t address; /* Of the frame's pc in the binary, which tells the load bias. */
    bool signal_frame;
    uint32_t count;
    const whet_cfi_rule *rules; /* One of them is for UNWIND_RIP. */
};

struct rule {
    uint64_t key;
    union {
        struct {
            int32_t cfa_offset;
            uint8_t cfa_register;
            uint8_t depth; /* The lowest slot that is read. */
            /* Each register is saved so many slots of 8 bytes below the CFA; 0 if it is not. */
            uint8_t slots[SAVED_COUNT];
        };
        const struct general_rule *general;
    };
    uint32_t saved_mask; /* Of the registers that have a slot. */
    uint8_t kind;
    bool exact;      /* The frame's pc is to be looked up as it is. */
    bool returnable; /* A call ends at the pc, or it is a known target of a made-up return. */
    bool go;         /* Go code: no register is preserved but RBP, which is 0 at a stack's root. */
};

/* Records that `saved_registers[index]` is at CFA + `offset`; false if no slot can say so. */
static inline bool rule_save(struct rule *rule, unsigned index, int64_t offset)
{
    if (offset >= 0 || offset < INT64_C(-8) * UINT8_MAX || offset % 8)
        return false;
    rule->slots[index] = (uint8_t)(-offset / 8);
    rule->depth = MAX(rule->depth, rule->slots[index]);
    rule->saved_mask |= 1u << saved_registers[index];
    return true;
}

/* SAVED_COUNT for a register that is not preserved. */
static inline unsigned saved_index(uint64_t number)
{
    unsigned index = 0;
    while (index < SAVED_COUNT && saved_registers[index] != number)
        index++;
    return index;
}
