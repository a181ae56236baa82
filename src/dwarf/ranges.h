/* SPDX-License-Identifier: MIT
 * The address ranges of an entry: a low and high pair, or a list in .debug_ranges (versions 2 to 4)
 * or .debug_rnglists (DWARF 5, section 2.17). */
#pragma once

#include "dwarf/unit.h"

struct dwarf_range {
    uint64_t start, end;
};

struct dwarf_ranges {
    const struct dwarf_unit *unit;
    struct dwarf_range pair; /* Yielded first, unless it is empty. */
    struct cursor cursor;
    enum dwarf_section section;
    uint64_t offset; /* Of the list, or of the unit if there is none. */
    uint64_t base;
    bool in_list;
};

struct dwarf_ranges dwarf_ranges_open(const struct dwarf_unit *unit,
                                      const struct dwarf_extent *extent);

/* Leaves out empty ranges, and those whose base the linker has marked as discarded. */
bool dwarf_ranges_next(struct dwarf_ranges *it, struct dwarf_range *range);

bool dwarf_ranges_check(const struct dwarf_ranges *it, whet_error *err);

/* Entries may share a list, so the work of reading theirs is not bounded by the size of the file.
 * This takes the bytes that were read from `*budget`, and fails when it is spent. */
bool dwarf_ranges_charge(const struct dwarf_ranges *it, uint64_t *budget, whet_error *err);

/* A budget that is far above real use. */
uint64_t dwarf_ranges_budget(const struct dwarf_sections *sections);
