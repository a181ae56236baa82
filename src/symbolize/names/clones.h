/* SPDX-License-Identifier: MIT
 * What GCC, LLVM, rustc and BOLT append to a function's name for its copies and pieces. */
#pragma once

#include "base/bytes.h"

struct clone_name {
    whet_bytes stem; /* The whole name, if it has no such suffix. */
    bool is_part;    /* The symbol is a piece of the function, not a copy. */
    /* The suffix is a bare word such as ".cold", which could also be a Go function or a method. */
    bool is_doubtful;
    /* Link-time optimization renames statics that clash. GCC numbers them (`unit_number` is that
     * number plus 1), and LLVM adds a hash of the unit. */
    uint32_t unit_number, unit_hash;
};

/* Reads "f.part.0.cold", and "f(int) [clone .cold]" and "f(int) (.cold)" as demanglers print it. */
struct clone_name clone_name_read(whet_bytes name);

/* Whether two C++ symbols are variants of one constructor or destructor, and `caller` is a variant
 * that does its work by calling `callee`. */
bool is_variant_call(whet_bytes caller, whet_bytes callee);

/* The start of the hash that ends a Rust symbol of the legacy kind; 0 for any other name. */
uint32_t rust_symbol_hash(whet_bytes symbol);
