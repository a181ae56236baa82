/* SPDX-License-Identifier: MIT
 * The headers of the units in .debug_info (DWARF 5, section 7.5.1). */
#pragma once

#include "dwarf/read/sections.h"

struct dwarf_unit_header {
    uint64_t offset, root_offset, end_offset; /* In the section. */
    uint64_t abbrev_offset;
    uint64_t id;          /* A type's signature, or the id of a version 5 split or skeleton unit. */
    uint64_t type_offset; /* Of a type unit's type, from `offset`; otherwise 0. */
    struct dwarf_encoding encoding;
    uint8_t type; /* DW_UT_compile or DW_UT_type before version 5. */
};

/* After a failure, `end_offset` is the next unit's offset, or 0 if the unit's length is bad. */
bool dwarf_unit_header_read(const struct dwarf_sections *sections, uint64_t offset,
                            struct dwarf_unit_header *header, whet_error *err);
