/* SPDX-License-Identifier: MIT
 * Takes from an ELF file the debug sections that lookups read, and no others. */
#pragma once

#include "base/pool.h"
#include "dwarf/files/damage.h"
#include "dwarf/read/sections.h"
#include "elf/elf.h"

enum dwarf_role {
    DWARF_ROLE_MAIN,
    DWARF_ROLE_SUPPLEMENTARY,
    DWARF_ROLE_SPLIT, /* A .dwo or .dwp file, whose sections' names end in ".dwo". */
};

/* Inflates compressed sections in parallel. A damaged section counts as absent, except that a
 * damaged .debug_info is a failure. */
bool dwarf_load_sections(struct dwarf_sections *sections, struct elf *elf, enum dwarf_role role,
                         struct pool *pool, struct dwarf_damage *damage, whet_error *err);
