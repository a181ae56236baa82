/* SPDX-License-Identifier: MIT
 * Finds the rows of a unit's wanted addresses in one run of its line program, with no table. */
#pragma once

#include "dwarf/lookup/query.h"
#include "dwarf/read/line_program.h"

struct dwarf_place {
    uint32_t file, line, column, discriminator;
    uint64_t sequence; /* Counted from 1; 0 if no row holds the address. */
};

/* Fills a zeroed place for each address. Where sequences overlap, the first has the address. Damage
 * loses the sequence that it is in, and later ones only if the opcodes can't be told apart. */
void dwarf_places_find(struct dwarf_place *places, const struct dwarf_line_program *program,
                       const struct dwarf_query *query);
