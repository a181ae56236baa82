/* SPDX-License-Identifier: MIT
 * Finds the rows of a query's addresses in one run of the line program, without building a
 * table. */
#pragma once

#include "dwarf/lookup/query.h"
#include "dwarf/read/line_program.h"

struct dwarf_place {
    uint32_t file, line, column, discriminator;
    uint64_t sequence; /* Counted from 1; 0 if no row holds the address. */
};

/* Fills a zeroed place for each address. Where sequences overlap, the first one wins. Damage loses
 * the sequence that it is in, and later sequences only if their opcodes cannot be decoded. */
void dwarf_places_find(struct dwarf_place *places, const struct dwarf_line_program *program,
                       const struct dwarf_query *query);
