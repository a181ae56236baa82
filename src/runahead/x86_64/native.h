/* SPDX-License-Identifier: MIT
 * Has our own processor do an instruction that only computes on its operands.
 *
 * It is the thread's processor too, so thousands of vector, x87 and bit forms come out exact to the
 * last bit of rounding. Each gets a stub that loads its registers from the machine, runs it, and
 * stores them back. The thread's own bytes never run: the instruction is encoded afresh, with a
 * buffer of ours for its memory operand. */
#pragma once

#include "runahead/x86_64/forms.h"

struct native_stubs {
    uint8_t *memory; /* NULL where memory cannot be both written and run. */
    size_t used;
};

/* On failure errno tells why, and no instruction will compile. */
bool native_open(struct native_stubs *stubs);

/* Whether the next stub may not fit. Zeroing `used` makes room, and spoils the earlier ones. */
bool native_is_full(const struct native_stubs *stubs);

/* `in` has its address's parts already. False if it has an operand of another kind. */
bool native_compile(struct native_stubs *stubs, struct instruction *in,
                    const struct decoded *decoded);

void native_close(struct native_stubs *stubs);
