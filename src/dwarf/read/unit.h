/* SPDX-License-Identifier: MIT
 * A unit with what its root entry says (DWARF 5, section 3.1.1), which is the context that turns
 * the values of its attributes into strings and addresses. */
#pragma once

#include "dwarf/read/entries.h"

/* The attributes that say where an entry's code is (section 2.17). */
struct dwarf_extent {
    struct dwarf_value low_pc, high_pc, ranges;
};

struct dwarf_unit {
    const struct dwarf_sections *sections;
    const struct dwarf_abbrevs *abbrevs;
    struct dwarf_unit_header header;
    uint64_t children_offset; /* Of the first entry below the root; 0 if there is none. */
    uint64_t base_address;
    uint64_t str_offsets_base, addr_base, rnglists_base, loclists_base; /* UINT64_MAX if absent. */
    struct dwarf_extent extent;
    struct dwarf_value stmt_list, comp_dir, producer;
    /* What ties a skeleton to its split unit (section 3.1.2). */
    struct dwarf_value dwo_name;
    uint64_t dwo_id;
    uint64_t split_ranges_base; /* A version 4 skeleton's DW_AT_GNU_ranges_base. */
    uint64_t ranges_base;       /* Added to offsets in .debug_ranges; 0 except in a split unit. */
};

/* Reads the unit's abbreviations into `abbrevs`, which it then borrows, and its root entry. */
bool dwarf_unit_open(struct dwarf_unit *unit, const struct dwarf_sections *sections,
                     const struct dwarf_unit_header *header, struct dwarf_abbrevs *abbrevs,
                     whet_error *err);

/* The same, but quicker, for a unit whose other entries will not be read. */
bool dwarf_unit_open_root(struct dwarf_unit *unit, const struct dwarf_sections *sections,
                          const struct dwarf_unit_header *header, struct dwarf_abbrevs *abbrevs,
                          whet_error *err);

/* Opens a split unit. `sections` are those of its .dwo file, or its part of a package, with the
 * .debug_addr and .debug_ranges of the skeleton's file. The caller compares the two `dwo_id`. */
bool dwarf_unit_open_split(struct dwarf_unit *unit, const struct dwarf_sections *sections,
                           const struct dwarf_unit_header *header,
                           const struct dwarf_unit *skeleton, struct dwarf_abbrevs *abbrevs,
                           whet_error *err);

static inline struct dwarf_entries dwarf_unit_entries(const struct dwarf_unit *unit,
                                                      uint64_t offset)
{
    return dwarf_entries_open(unit->sections, &unit->header, unit->abbrevs, offset);
}

/* Keeps the value if the attribute is one of the three. */
static ALWAYS_INLINE void dwarf_extent_note(struct dwarf_extent *extent, uint32_t name,
                                            struct dwarf_value value)
{
    if (name == DW_AT_low_pc)
        extent->low_pc = value;
    else if (name == DW_AT_high_pc)
        extent->high_pc = value;
    else if (name == DW_AT_ranges)
        extent->ranges = value;
}

/* Empty for an absent value, and for a string in a supplementary file that is missing. */
bool dwarf_unit_string(const struct dwarf_unit *unit, struct dwarf_value value, whet_bytes *text,
                       whet_error *err);

/* Each is false if there is no such address. */
static inline bool dwarf_unit_indexed_address(const struct dwarf_unit *unit, uint64_t index,
                                              uint64_t *address)
{
    return dwarf_table_item(unit->sections, DWARF_ADDR, unit->addr_base, index,
                            unit->header.encoding.address_size, address);
}

static inline bool dwarf_unit_address(const struct dwarf_unit *unit, struct dwarf_value value,
                                      uint64_t *address)
{
    if (value.meaning == DWARF_ADDRESS_INDEX)
        return dwarf_unit_indexed_address(unit, value.number, address);
    if (unlikely(value.meaning == DWARF_ADDRESS_INDEX_OFFSET)) {
        if (!dwarf_unit_indexed_address(unit, value.number >> 32, address))
            return false;
        *address += (uint32_t)value.number;
        return true;
    }
    *address = value.number;
    return value.meaning == DWARF_ADDRESS;
}
