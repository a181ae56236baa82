/* SPDX-License-Identifier: MIT
 * What an entry says of a function or an inlined call. Names come through DW_AT_abstract_origin and
 * DW_AT_specification (DWARF 5, sections 3.3.8 and 2.13.2), which may lead into other units. */
#pragma once

#include "dwarf/lookup/references.h"

struct dwarf_function {
    whet_bytes name, linkage_name;
    uint32_t decl_line;
    uint32_t parameter_line; /* The first parameter's line, if `decl_line` is missing. */
    struct dwarf_value call_file;
    uint32_t call_line, call_column, call_discriminator;
};

/* Fills the zeroed `function` from the entry at `offset`. What was found before a failure stays. */
bool dwarf_function_read(struct dwarf_function *function, const struct dwarf_unit *unit,
                         uint64_t offset, struct dwarf_references *references, whet_error *err);
