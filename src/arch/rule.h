/* SPDX-License-Identifier: MIT
 * The registers that unwinding tracks, and the rules that lead from a frame to its caller.
 * Registers are kept by role, so one walk serves every processor, and rules name them by index. */
#pragma once

#include "dwarf/cfi/rows.h"

/* Indexes of `struct registers`. Those without a name are for each descriptor to assign. */
enum {
    REGISTER_FP,
    SAVED_COUNT = 6, /* The registers below this index are ones that a callee preserves. */
    REGISTER_SP = SAVED_COUNT,
    REGISTER_PC,
    REGISTER_LINK, /* Only on a processor that has a link register. */
    REGISTER_COUNT = 17,

    SAVED_MASK = (1 << SAVED_COUNT) - 1,
    ALWAYS_KNOWN = 1 << REGISTER_SP | 1 << REGISTER_PC,
};

struct registers {
    uint64_t value[REGISTER_COUNT];
    uint32_t known; /* A bit for each index. It must include ALWAYS_KNOWN. */
    bool exact;     /* The pc is where the thread was interrupted, not a return address. */
    bool sp_is_low; /* The true SP may be higher: see `record_floats` in struct arch. */
};

static inline bool registers_has(const struct registers *registers, uint64_t index)
{
    return index < REGISTER_COUNT && registers->known >> index & 1;
}

static inline void registers_set(struct registers *registers, unsigned index, uint64_t value)
{
    registers->value[index] = value;
    registers->known |= 1U << index;
}

enum rule_kind {
    RULE_NONE,
    /* The CFA is a register plus an offset, with the return address just below it. Only for 64-bit
     * words, which the walk's fast path assumes. */
    RULE_OFFSETS,
    /* As RULE_OFFSETS in any word size, but guessed from the code. With a link register, the return
     * address is where `link_slot` says. */
    RULE_INFERRED,
    RULE_GENERAL,       /* Any other row of CFI. */
    RULE_FRAME_POINTER, /* Nothing better is known, and the code may keep a frame pointer. */
    RULE_UNREAD,        /* Generated code that could not be read, which may be in a prologue. */
    RULE_RUNTIME,       /* The runtime that generated the code takes the step. */
    RULE_SIGRETURN,     /* A signal frame is at the stack pointer plus `cfa_offset`. */
    /* A system call that starts a thread has just returned. The frame is outermost if
     * `cfa_register` is 0, and is otherwise as at a function's first instruction. */
    RULE_AFTER_CLONE,
    RULE_OUTERMOST,
};

struct general_rule {
    whet_cfi_cfa cfa;
    uint64_t address; /* The frame's pc as an address in the binary; gives the load bias. */
    bool signal_frame;
    uint32_t count;
    const whet_cfi_rule *rules; /* The first is for REGISTER_PC. */
};

struct rule {
    uint64_t key; /* Twice the pc's file offset, plus one if the pc was looked up as exact. */
    union {
        struct {
            int32_t cfa_offset;
            uint8_t cfa_register;
            uint8_t depth;              /* How many words below the CFA the rule reads. */
            uint8_t slots[SAVED_COUNT]; /* How many words below the CFA each is saved, or 0. */
            uint8_t link_slot;          /* Likewise. With 0, it is still in its register. */
            bool
                loads_cfa; /* The CFA is in memory there, and the frame pointer at its own value. */
            bool leaves_sp_low; /* The CFA may be higher than the rule says. */
        };
        const struct general_rule *general;
    };
    uint8_t saved_mask; /* Of the registers that have a slot. */
    /* From the start of the FDE's code to the pc; 0 without an FDE. Only a module's rules have it.
     */
    uint32_t function_distance : 24;
    uint8_t kind;
    bool exact;      /* Look up the frame's pc itself, rather than pc - 1. */
    bool returnable; /* The pc is a plausible return address: after a call, or at a landmark. */
    bool go; /* Go code, which preserves only the frame pointer, and zeroes it at a stack's root. */
};

/* Records that a preserved register is at CFA + `offset`; false if no slot can say so. */
static inline bool rule_save(struct rule *rule, unsigned index, int64_t offset, int64_t word_size)
{
    if (offset >= 0 || offset < -word_size * UINT8_MAX || offset % word_size)
        return false;
    rule->slots[index] = (uint8_t)(-offset / word_size);
    rule->depth = MAX(rule->depth, rule->slots[index]);
    rule->saved_mask |= (uint8_t)(1u << index);
    return true;
}
