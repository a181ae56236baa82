/* SPDX-License-Identifier: MIT
 * The two handles of whet/dwarf.h. */
#pragma once

#include "dwarf/read/export.h"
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
    whet_dwarf_section all[DWARF_PUBLIC_SECTION_COUNT];
    struct dwarf_sections sections;
    uint8_t address_size;
    bool is_dwo;
    VEC(struct dwarf_unit_span) units;  /* Of .debug_info. */
    VEC(struct dwarf_type_place) types; /* By signature. */
    struct elf *elf;                    /* NULL for raw sections. */
    byte_buffer joined[WHET_DEBUG_TYPES + 1];
    char path[];
};

struct whet_dwarf_unit {
    struct dwarf_unit unit; /* Until one has been read, a unit with no entries. */
    struct dwarf_sections sections;
    struct dwarf_abbrevs abbrevs;
    const whet_dwarf *dwarf;
};

/* What the readers of units need for those of WHET_DEBUG_INFO or WHET_DEBUG_TYPES. */
struct dwarf_sections dwarf_sections_for(const whet_dwarf *dwarf, whet_dwarf_section_id id);

static inline struct dwarf_value dwarf_value_of(const whet_dwarf_attribute *attribute)
{
    return (struct dwarf_value){attribute->number, attribute->data, attribute->kind};
}

static inline whet_dwarf_encoding dwarf_public_encoding(struct dwarf_encoding encoding,
                                                        const struct dwarf_sections *sections)
{
    return (whet_dwarf_encoding){encoding.version, encoding.address_size, encoding.offset_size,
                                 order_flip(sections->swap)};
}
