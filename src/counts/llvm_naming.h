/* SPDX-License-Identifier: MIT
 * How LLVM's sample profiles name functions and the places in them. What a discriminator's bits
 * mean follows from how the binary was built, never from its value. */
#pragma once

#include "counts/counts.h"
#include "counts/sites.h"

/* Without a last ".llvm.N" or ".part.N", which a later build may not give it. */
whet_bytes llvm_function_name(whet_bytes name);

/* Whether a call may enter at this symbol. Probes count the pieces of a coroutine as one function.
 */
bool llvm_is_entry(whet_bytes symbol, bool uses_probes);

/* Lines before the function's first wrap around in 16 bits, as they do in the compiler. */
uint32_t llvm_line_offset(const struct sites *sites, struct site site);

/* The line offset and the part of the discriminator that tells source apart. */
uint64_t llvm_place(const struct sites *sites, struct site site);

/* How many runs of its line one run of the instruction stands for, in an unrolled or vector loop.
 */
uint32_t llvm_duplication(const struct code *code, struct site site);

/* With pseudo probes, that of a call is in its discriminator. */
uint32_t llvm_call_probe(uint32_t discriminator);
