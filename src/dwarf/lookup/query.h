/* SPDX-License-Identifier: MIT
 * A query: the addresses to look up in one unit. */
#pragma once

#include "dwarf/files/object.h"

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
