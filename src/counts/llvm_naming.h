/* SPDX-License-Identifier: MIT
 * How LLVM's sample profiles name functions and the places in them. What a discriminator's bits
 * mean follows from how the binary was built, never from its value. */
#pragma once

#include "counts/sites.h"

/* The name without a final ".llvm.N" or ".part.N", which a later build may not add. */
whet_bytes llvm_function_name(whet_bytes name);

/* Whether a call may enter at this symbol. With probes, a coroutine's pieces are one function. */
bool llvm_is_entry(whet_bytes symbol, bool uses_probes);

/* The line's offset from the function's first line. Earlier lines wrap around in 16 bits, as they
 * do in the compiler. */
uint32_t llvm_line_offset(const struct sites *sites, struct site site);

/* The line offset, joined with the part of the discriminator that tells statements apart. */
uint64_t llvm_place(const struct sites *sites, struct site site);

/* The part of a classic discriminator that tells statements apart. */
uint32_t llvm_base_discriminator(uint32_t discriminator);

/* The duplication factor: how many runs of its line one run of the instruction stands for, in an
 * unrolled or vectorized loop. */
uint32_t llvm_duplication(const struct code *code, struct site site);

/* The index of a call's pseudo probe, which LLVM stores in the call's discriminator. */
uint32_t llvm_call_probe(uint32_t discriminator);
