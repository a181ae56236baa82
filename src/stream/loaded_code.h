/* SPDX-License-Identifier: MIT
 * The named code that is loaded in the kernel: its modules, BPF programs and trampolines. */
#pragma once

#include "stream/stream.h"

/* The pieces of code that are loaded now. Zeroed, there are none. */
struct loaded_code {
    VEC(struct stream_code) pieces; /* By their starts. Each owns its name, which ends in a NUL. */
    bool was_ever_used;
};

/* Adds a copy of the piece, and removes those that it overwrites. A piece without an address, a
 * size or a name is ignored. */
bool loaded_code_add(struct loaded_code *code, struct stream_code piece, whet_error *err);

/* Removes the piece that begins at `start`, if there is one. */
void loaded_code_unload(struct loaded_code *code, uint64_t start);

/* NULL if nothing is loaded at the address. The piece lasts until `code` changes. */
const struct stream_code *loaded_code_find(const struct loaded_code *code, uint64_t address);

/* Leaves `code` zeroed. */
void loaded_code_free(struct loaded_code *code);
