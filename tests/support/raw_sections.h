/* SPDX-License-Identifier: MIT
 * A binary's debug sections as LLVM's tools cut them out, for whet_dwarf_open_sections(). */
#pragma once

#include "support/support.h"
#include "whet/dwarf.h"

struct raw_sections {
    whet_dwarf_section items[32];
    size_t count;
    unsigned address_size;
    bool big_endian;
};

struct raw_sections raw_sections_of(const char *binary);

/* Its label is "raw". */
whet_dwarf *raw_sections_open(const struct raw_sections *raw);

static inline uint64_t section_size(const whet_dwarf *dwarf, whet_dwarf_section_id id)
{
    return whet_dwarf_get_section(dwarf, id).bytes.size;
}
