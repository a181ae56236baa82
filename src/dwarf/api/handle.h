/* SPDX-License-Identifier: MIT
 * The definitions of whet_dwarf and whet_dwarf_unit, the opaque handles of whet/dwarf.h. */
#pragma once

#include "dwarf/read/unit.h"

enum {
    DWARF_PUBLIC_SECTION_COUNT = WHET_EH_FRAME + 1,
};

struct dwarf_unit_span {
    uint64_t offset, end_offset;
};

struct dwarf_type_place {
    uint64_t signature;
    whet_dwarf_reference reference;
};

struct whet_dwarf {
    whet_dwarf_section by_id[DWARF_PUBLIC_SECTION_COUNT];
    struct dwarf_sections sections;
    uint8_t address_size;
    bool is_dwo;
    VEC(struct dwarf_unit_span) units;        /* Of .debug_info. */
    VEC(struct dwarf_type_place) types;       /* Sorted by signature. */
    struct elf *elf;                          /* NULL for raw sections. */
    byte_buffer joined[WHET_DEBUG_TYPES + 1]; /* See join_units(). */
    char path[];
};

struct whet_dwarf_unit {
    struct whet_inline_unit known; /* First: inline functions find it by a cast. */
    struct dwarf_unit unit;        /* Until one has been read, a unit with no entries. */
    struct dwarf_sections sections;
    struct dwarf_abbrevs abbrevs;
    const whet_dwarf *dwarf;
};

/* The file's sections, with `id` (WHET_DEBUG_INFO or WHET_DEBUG_TYPES) in the DWARF_INFO slot. */
struct dwarf_sections dwarf_sections_for(const whet_dwarf *dwarf, whet_dwarf_section_id id);

static inline const whet_dwarf_section *dwarf_location_section(const whet_dwarf_unit *unit)
{
    bool is_coded = unit->unit.header.encoding.version >= 5;
    return &unit->dwarf->by_id[is_coded ? WHET_DEBUG_LOCLISTS : WHET_DEBUG_LOC];
}

static inline struct dwarf_value dwarf_value_of(const whet_dwarf_attribute *attribute)
{
    return (struct dwarf_value){
        .number = attribute->number, .data = attribute->data, .kind = attribute->kind};
}

static inline whet_dwarf_encoding dwarf_public_encoding(struct dwarf_encoding encoding,
                                                        const struct dwarf_sections *sections)
{
    return (whet_dwarf_encoding){.version = encoding.version,
                                 .address_size = encoding.address_size,
                                 .offset_size = encoding.offset_size,
                                 .big_endian = order_flip(sections->swap)};
}
