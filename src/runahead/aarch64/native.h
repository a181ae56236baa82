/* SPDX-License-Identifier: MIT
 * Runs floating-point and Advanced SIMD instructions on this processor. None of them touches memory
 * or branches, so each gets a stub that loads its registers from the machine, runs the instruction
 * itself, and stores its result. */
#pragma once

#include "runahead/aarch64/machine.h"

/* Zeroed, it has no memory, and such instructions end bursts. */
struct native_stubs {
    uint32_t *code;
    size_t used; /* In instructions. */
};

/* Also handles SIGILL in the calling thread, for an instruction that the processor lacks. Sets
 * errno on failure. */
bool native_open(struct native_stubs *stubs);

bool native_is_full(const struct native_stubs *stubs);

/* As the decoders of machine.h. The stubs must not be full. */
void native_decode(struct native_stubs *stubs, struct instruction *in);

void native_close(struct native_stubs *stubs);
