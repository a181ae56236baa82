/* SPDX-License-Identifier: MIT
 * Takes from an ELF file only the debug sections that lookups read, and notes skipped damage. */
#pragma once

#include "dwarf/read/line_program.h"
#include "elf/compressed/lazy.h"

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

/* As dwarf_load_sections() for a main file, but a large compressed .debug_info becomes a lazy
 * section with chunks of `chunk_size`, and then so do .debug_str and .debug_line. The first two
 * start out held from end to end. Call dwarf_sections_close() even after a failure. */
bool dwarf_load_lazily(struct dwarf_sections *sections, struct elf *elf, size_t chunk_size,
                       struct pool *pool, struct dwarf_damage *damage, whet_error *err);

/* Makes the line program at `offset` readable. Its `*size` bytes are held, even after a failure. */
bool dwarf_hold_line_program(const struct dwarf_sections *sections, uint64_t offset, uint64_t *size,
                             whet_error *err);

/* As dwarf_line_program_open(), and the program stays readable until close. */
bool dwarf_keep_line_program(struct dwarf_line_program *program,
                             const struct dwarf_sections *sections, uint64_t offset,
                             whet_error *err);

/* lazy_check() of each section. */
bool dwarf_sections_check(const struct dwarf_sections *sections, whet_error *err);

void dwarf_sections_close(struct dwarf_sections *sections);
