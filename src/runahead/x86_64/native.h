/* SPDX-License-Identifier: MIT
 * Runs an instruction on our own processor, if the instruction touches nothing but its operands.
 *
 * The thread runs on the same processor, so thousands of vector, x87 and bit instructions come out
 * exact to the last bit of rounding. Each gets a stub: generated code that loads its registers from
 * the machine, runs it, and stores them back. The thread's own bytes never run: the instruction is
 * encoded afresh, with a buffer of ours for its memory operand. */
#pragma once

#include "runahead/x86_64/forms.h"

struct native_stubs {
    uint8_t *memory; /* NULL if the system forbids memory that is both writable and executable. */
    size_t used;
};

/* On failure errno says why, and native_compile() always returns false. */
bool native_open(struct native_stubs *stubs);

/* Whether the next stub may not fit. Zeroing `used` makes room, and invalidates all stubs. */
bool native_is_full(const struct native_stubs *stubs);

/* Gives `in` a stub. Its address fields must be set. False if a stub cannot handle an operand. */
bool native_compile(struct native_stubs *stubs, struct instruction *in,
                    const struct decoded *decoded);

void native_close(struct native_stubs *stubs);
