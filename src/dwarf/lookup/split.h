/* SPDX-License-Identifier: MIT
 * Finds the split unit of a skeleton, in the package or in a .dwo file (DWARF 5, section 7.3.2).
 *
 * A program may have more .dwo files than a process may have mappings, so each worker keeps only
 * the last one open. */
#pragma once

#include "dwarf/lookup/index.h"

/* Zeroed, it is ready. */
struct dwarf_split {
    struct elf *dwo;                /* NULL if `sections` are from the package. */
    struct dwarf_sections sections; /* With the address tables of the skeleton's file. */
    struct dwarf_index index;       /* Lists the units in `sections`. */
    struct dwarf_abbrevs abbrevs;
    struct dwarf_unit unit;
    bool has_unit;
    whet_error why;  /* Without a unit: what was wrong with the first file that existed. */
    bool is_damaged; /* `why` is damage, rather than a missing file or another build. */
};

/* Sets `split->unit`, which lasts until the next call, as do the strings in `split->dwo`.
 * `split->has_unit` is false if no undamaged file has a unit with the skeleton's id. */
bool dwarf_split_open(struct dwarf_split *split, const struct dwarf_object *object,
                      const struct dwarf_unit *skeleton, struct dwarf_damage *damage,
                      whet_error *err);

void dwarf_split_close(struct dwarf_split *split);
