/* SPDX-License-Identifier: MIT
 * Turns an instruction's bytes into a handler and its operands. */
#pragma once

#include "base/bytes.h"
#include "runahead/x86_64/host.h"
#include "runahead/x86_64/native.h"

struct decoder {
    ZydisDecoder zydis;
    host_sets sets;
    const struct form *forms[ZYDIS_MNEMONIC_MAX_VALUE + 1];
    struct native_stubs stubs;
};

/* The caller opens and closes `decoder->stubs`. */
void decoder_start(struct decoder *decoder);

/* Describes an instruction to the timing model. */
struct timing_use x86_timing_use(const struct decoded *decoded);

/* False if `code` does not start with a whole, valid instruction. A valid instruction that cannot
 * be run gets a handler that ends the burst. */
bool decoder_decode(struct decoder *decoder, whet_bytes code, uint64_t address,
                    struct instruction *out);
