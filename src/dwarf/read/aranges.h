/* SPDX-License-Identifier: MIT
 * .debug_aranges, which lists the address ranges of some or all units (DWARF 5, section 6.1.2). */
#pragma once

#include "dwarf/read/ranges.h"

struct dwarf_arange_set {
    uint64_t unit_offset;
    uint64_t next_offset; /* Of the following set. */
    struct cursor tuples;
    uint8_t address_size;
};

/* Validates the whole set, so iterating cannot fail. `next_offset` advances even on failure. */
bool dwarf_arange_set_open(const struct dwarf_sections *sections, uint64_t offset,
                           struct dwarf_arange_set *set, whet_error *err);

/* Skips pairs of zeros. One ends the set, but linkers also write them for discarded code. */
static ALWAYS_INLINE bool dwarf_arange_set_next(struct dwarf_arange_set *set,
                                                whet_dwarf_range *range)
{
    while (cursor_left(&set->tuples)) {
        *range = dwarf_read_pair(&set->tuples, set->address_size);
        range->end += range->start;
        if (likely(range->start || range->end))
            return true;
    }
    return false;
}
