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
    const char *binary_path; /* With `search`, it leads to split units and supplementary files. */
    struct elf_search search;
    struct output *out;
    const whet_warnings *warnings;
    bool printed; /* Set once a section has been. */
};

/* Prints those of the parts that `elf` has. What is damaged goes to `warnings`, and printing goes
 * on after it. */
bool dwarf_print(struct dwarf_listing *listing, struct elf *elf, whet_error *err);
