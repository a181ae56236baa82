/* SPDX-License-Identifier: MIT
 * A query is the addresses to look up in one unit. This also finds their rows in the line
 * program. */
#pragma once

#include "dwarf/files/object.h"
#include "dwarf/read/line_program.h"

struct dwarf_query {
    const struct dwarf_object *object;
    const struct dwarf_unit *unit;
    const uint64_t *addresses; /* Ascending, and at least one. */
    size_t count;
    struct dwarf_damage *damage;
};

/* The index of the first address that is at least `start`. */
static inline size_t dwarf_query_from(const struct dwarf_query *query, uint64_t start)
{
    return sort_count_below(query->addresses, query->count, sizeof start, start);
}

struct dwarf_place {
    uint32_t file, line, column, discriminator;
    uint64_t sequence; /* Counted from 1; 0 if no row holds the address. */
};

/* Fills a zeroed place for each address. Where sequences overlap, the first one wins. Damage loses
 * the sequence that it is in, and later sequences only if their opcodes cannot be decoded. */
void dwarf_places_find(struct dwarf_place *places, const struct dwarf_line_program *program,
                       const struct dwarf_query *query);
