/* SPDX-License-Identifier: MIT
 * A unit and the attributes of its root entry (DWARF 5, section 3.1.1). They are needed to resolve
 * other entries' attributes to strings and addresses. */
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
    /* The next three tie a skeleton unit to its split unit (section 3.1.2). */
    struct dwarf_value dwo_name;
    uint64_t dwo_id;
    uint64_t split_ranges_base; /* A version 4 skeleton's DW_AT_GNU_ranges_base. */
    uint64_t ranges_base;       /* Added to offsets in .debug_ranges; 0 except in a split unit. */
};

/* Reads the unit's root entry, and its abbreviations into `abbrevs`, which the unit borrows.
 *
 * `skeleton` is NULL except for a split unit. Then `sections` come from the .dwo file or package,
 * except .debug_addr and .debug_ranges, which come from the skeleton's file, and the caller checks
 * that the two units have the same `dwo_id`. */
bool dwarf_unit_open(struct dwarf_unit *unit, const struct dwarf_sections *sections,
                     const struct dwarf_unit_header *header, const struct dwarf_unit *skeleton,
                     struct dwarf_abbrevs *abbrevs, whet_error *err);

/* Reads only the abbreviations that the root entry needs, so other entries must not be read. */
bool dwarf_unit_open_root(struct dwarf_unit *unit, const struct dwarf_sections *sections,
                          const struct dwarf_unit_header *header, struct dwarf_abbrevs *abbrevs,
                          whet_error *err);

/* Opens an iterator at the entry with section offset `offset`. It fails outside the unit. */
static inline struct dwarf_entries dwarf_entries_open(const struct dwarf_unit *unit,
                                                      uint64_t offset)
{
    const struct dwarf_unit_header *header = &unit->header;
    whet_bytes bytes = {unit->sections->data[DWARF_INFO].data, (size_t)header->end_offset};
    bool inside = offset >= header->root_offset && offset < header->end_offset;
    struct dwarf_entries it = {
        .cursor = cursor_open_at(bytes, inside ? offset : header->offset, unit->sections->swap),
        .sections = unit->sections,
        .header = header,
        .abbrevs = unit->abbrevs};
    if (!inside)
        dwarf_entries_fail(&it, "unit lacks an entry that is needed");
    return it;
}

/* Stores `value` in `extent` if the attribute belongs there. */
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

/* Reads all of the entry's attributes. */
static ALWAYS_INLINE struct dwarf_extent dwarf_entries_read_extent(struct dwarf_entries *it,
                                                                   struct dwarf_entry entry)
{
    struct dwarf_extent extent = {0};
    for (unsigned i = 0; i < entry.abbrev->attribute_count; i++) {
        uint32_t name;
        struct dwarf_value value = dwarf_entries_read(it, entry, i, &name);
        dwarf_extent_note(&extent, name, value);
    }
    return extent;
}

/* `*text` is empty for an absent value, and for a string in a missing supplementary file. */
bool dwarf_unit_string(const struct dwarf_unit *unit, struct dwarf_value value, whet_bytes *text,
                       whet_error *err);

/* Entry `index` of the unit's table in .debug_addr. False if there is none. */
static inline bool dwarf_unit_indexed_address(const struct dwarf_unit *unit, uint64_t index,
                                              uint64_t *address)
{
    return dwarf_table_item(unit->sections, DWARF_ADDR, unit->addr_base, index,
                            unit->header.encoding.address_size, address);
}

/* False if `value` is not an address, or is an index that .debug_addr lacks. */
static inline bool dwarf_unit_address(const struct dwarf_unit *unit, struct dwarf_value value,
                                      uint64_t *address)
{
    if (value.kind == WHET_DWARF_ADDRESS_INDEX)
        return dwarf_unit_indexed_address(unit, value.number, address);
    if (unlikely(value.kind == WHET_DWARF_ADDRESS_INDEX_OFFSET)) {
        if (!dwarf_unit_indexed_address(unit, value.number >> 32, address))
            return false;
        *address += (uint32_t)value.number;
        return true;
    }
    *address = value.number;
    return value.kind == WHET_DWARF_ADDRESS;
}
