/* SPDX-License-Identifier: MIT
 * Takes from an ELF file only the debug sections that lookups read, and notes skipped damage. */
#pragma once

#include "dwarf/read/sections.h"
#include "elf/elf.h"

/* Counts the damage that a reader has skipped, so that it can be reported later and in order. */
struct dwarf_damage {
    size_t count;
    whet_error first; /* The first fault. Its message also says what was skipped. */
};

/* Records the failure in `err` and returns true, so that the caller goes on without the part that
 * `lost` names. Returns false if memory ran out. */
COLD bool dwarf_damage_note(struct dwarf_damage *damage, const whet_error *err, const char *lost);

enum dwarf_role {
    DWARF_ROLE_MAIN,
    DWARF_ROLE_SUPPLEMENTARY,
    DWARF_ROLE_SPLIT, /* A .dwo or .dwp file, whose sections' names end in ".dwo". */
};

/* Inflates compressed sections in parallel. A damaged section counts as absent, except that a
 * damaged .debug_info is a failure. */
bool dwarf_load_sections(struct dwarf_sections *sections, struct elf *elf, enum dwarf_role role,
                         struct pool *pool, struct dwarf_damage *damage, whet_error *err);
