/* SPDX-License-Identifier: MIT
 * Section names, initial lengths, and lookups in tables of offsets or addresses. */
#include "dwarf/read/sections.h"

const char *dwarf_section_name(enum dwarf_section section)
{
    static const char *const names[DWARF_SECTION_COUNT] = {
        [DWARF_INFO] = ".debug_info",         [DWARF_STR] = ".debug_str",
        [DWARF_LINE] = ".debug_line",         [DWARF_RANGES] = ".debug_ranges",
        [DWARF_RNGLISTS] = ".debug_rnglists", [DWARF_STR_OFFSETS] = ".debug_str_offsets",
        [DWARF_ABBREV] = ".debug_abbrev",     [DWARF_ARANGES] = ".debug_aranges",
        [DWARF_ADDR] = ".debug_addr",         [DWARF_LINE_STR] = ".debug_line_str",
    };
    return names[section];
}

struct cursor dwarf_contribution_open(whet_bytes section, uint64_t offset, bool swap,
                                      uint8_t *offset_size)
{
    struct cursor c = cursor_open_at(section, offset, swap);
    uint64_t length = cursor_u32(&c);
    *offset_size = length == UINT32_MAX ? 8 : 4;
    if (length == UINT32_MAX)
        length = cursor_u64(&c);
    else if (length >= 0xfffffff0) /* Reserved. */
        cursor_fail(&c);
    struct cursor body = cursor_open(cursor_take(&c, length), swap);
    body.failed = c.failed;
    return body;
}

bool dwarf_table_item(const struct dwarf_sections *sections, enum dwarf_section section,
                      uint64_t base, uint64_t index, unsigned size, uint64_t *item)
{
    struct cursor c = dwarf_cursor(sections, section, base);
    cursor_take_array(&c, index, size);
    *item = cursor_uint(&c, size);
    return !c.failed;
}
