/* SPDX-License-Identifier: MIT
 * What an entry says of a function or an inlined call. Names come through DW_AT_abstract_origin and
 * DW_AT_specification (DWARF 5, sections 3.3.8 and 2.13.2), which may lead into other units. */
#pragma once

#include "base/table.h"
#include "dwarf/index.h"

struct dwarf_function {
    whet_bytes name, linkage_name;
    uint32_t decl_line;
    struct dwarf_value call_file;
    uint32_t call_line, call_column, call_discriminator;
};

/* The units that one worker's references have led into. Zeroed, it is empty. */
struct dwarf_visited {
    VEC(struct visited_unit *) units;
    struct table by_offset;
    size_t size; /* In bytes, roughly. */
};

/* Fills the zeroed `function` from the entry at `offset`. What was found before a failure stays. A
 * reference to a type unit or a supplementary file ends the search, and is no failure. */
bool dwarf_function_read(struct dwarf_function *function, const struct dwarf_unit *unit,
                         uint64_t offset, const struct dwarf_index *index,
                         struct dwarf_visited *visited, whet_error *err);

void dwarf_visited_free(struct dwarf_visited *visited);
