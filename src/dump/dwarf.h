/* SPDX-License-Identifier: MIT
 * Prints the debug sections of a file as text. */
#pragma once

#include "base/output.h"
#include "elf/search/locate.h"

/* What to print. With `info`, range and location lists come under their attributes. */
struct dwarf_parts {
    bool abbrev, info, ranges, locations, aranges, pubnames, pubtypes;
    bool lines, line_opcodes, frames, unwind_rows;
};

struct dwarf_listing {
    struct dwarf_parts parts;
    struct elf_search search; /* For the debug file, split units and supplementary files. */
    struct output *out;
    const whet_warnings *warnings;
};

/* Prints the chosen parts of a binary and of its debug file, and fails if there are none. Damage
 * goes to `warnings`, and printing goes on after it. */
bool dwarf_print(const struct dwarf_listing *listing, struct elf *binary, whet_error *err);
