/* SPDX-License-Identifier: MIT
 * Prints the debug sections of a file as text. */
#pragma once

#include "base/output.h"

/* What to print. With `info`, range and location lists come under their attributes. */
struct dwarf_parts {
    bool abbrev, info, ranges, locations, aranges, pubnames, pubtypes;
    bool lines, line_opcodes, frames, unwind_rows;
};

/* Prints those of the parts that the ELF file has, and sets `*printed` if there are any. What is
 * damaged goes to `warnings`, and printing goes on after it. */
bool dwarf_print(const char *path, const struct dwarf_parts *parts, struct output *out,
                 const whet_warnings *warnings, bool *printed, whet_error *err);
