/* SPDX-License-Identifier: MIT
 * Turns an instruction's bytes into a handler and its operands. */
#pragma once

#include "base/bytes.h"
#include "runahead/x86_64/native.h"

/* Whether this processor has an extension of the instruction set. */
enum host_support {
    HOST_UNKNOWN, /* Not an extension that host.c lists: only mnemonics with a form are run. */
    HOST_LACKS,   /* The thread would get SIGILL, and so would we. */
    HOST_COMPUTES /* Present, and safe to run here: its instructions touch only their operands. */
};

struct decoder {
    ZydisDecoder zydis;
    uint8_t sets[ZYDIS_ISA_SET_MAX_VALUE + 1]; /* An `enum host_support` for each. */
    bool translates; /* Common instructions become ops (ops.h), which need LAHF. */
    const struct form *forms[ZYDIS_MNEMONIC_MAX_VALUE + 1];
    struct native_stubs stubs;
};

/* The caller opens and closes `decoder->stubs`. */
void decoder_start(struct decoder *decoder);

/* Fills a decoder's `sets`. */
void host_find_sets(uint8_t *out);

/* False if `code` does not start with a whole, valid instruction. A valid instruction that cannot
 * be run gets a handler that ends the burst. */
bool decoder_decode(struct decoder *decoder, whet_bytes code, uint64_t address,
                    struct instruction *out);
