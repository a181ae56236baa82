/* SPDX-License-Identifier: MIT
 * Which definition in the source a frame comes from: what tells functions of one name apart.
 * Everything here lasts as long as the lookup's other results. */
#pragma once

#include "base/bytes.h"

enum __attribute__((packed)) dwarf_language {
    DWARF_OTHER_LANGUAGE,
    DWARF_C,
    DWARF_CXX,
    DWARF_RUST,
};

/* A function that a unit has inlined somewhere. It has either a linkage name or the other two. */
struct dwarf_inlined_function {
    whet_bytes linkage_name, scoped_name, parameters;
};

struct dwarf_inlined_functions {
    const struct dwarf_inlined_function *items;
    size_t count;
};

/* All frames of one function in one unit share it. Whatever is unknown is empty or 0. */
struct dwarf_definition {
    whet_bytes file;
    uint32_t line, column;
    enum dwarf_language language;
    bool is_external;
    /* It has no linkage name, and its unit tells of no scopes, as with line tables only. */
    bool lacks_scope;
    whet_bytes scoped_name, parameters; /* Of C++ without a readable linkage name. */
    whet_bytes closure_numbers;         /* "#1#0" for Rust's {closure#1}::{closure#0}. */
    uint64_t copy_address;              /* Without a linkage name: in a copy that is not inlined. */
    /* One for each unit. It lists those that may be overloads or other instances of the functions
     * that were looked up. */
    const struct dwarf_inlined_functions *neighbours;
};
