/* SPDX-License-Identifier: MIT
 * The definition in the source that a frame comes from, which tells apart functions of one name.
 * Everything here lasts until dwarf_lookup_close(). */
#pragma once

#include "base/bytes.h"

enum __attribute__((packed)) dwarf_language {
    DWARF_OTHER_LANGUAGE,
    DWARF_C,
    DWARF_CXX,
    DWARF_RUST,
};

/* A function that a unit has inlined. It has a linkage name, or a scoped name and parameters. */
struct dwarf_inlined_function {
    whet_bytes linkage_name, scoped_name, parameters;
};

struct dwarf_inlined_functions {
    const struct dwarf_inlined_function *items;
    size_t count;
};

/* All frames of one function in one unit share this struct. Whatever is unknown is empty or 0. */
struct dwarf_definition {
    whet_bytes file;
    uint32_t line, column;
    enum dwarf_language language;
    bool is_external;
    /* The function has no linkage name, and its unit has no scopes (as with line tables only). */
    bool lacks_scope;
    whet_bytes scoped_name, parameters; /* For C++ without a readable linkage name. */
    whet_bytes closure_numbers;         /* "#1#0" for Rust's {closure#1}::{closure#0}. */
    uint64_t copy_address;              /* In an out-of-line copy, if there is no linkage name. */
    /* The unit's other inlined functions that may be overloads or other template instances of the
     * functions that were looked up. All definitions of a unit share the list. */
    const struct dwarf_inlined_functions *neighbours;
};
