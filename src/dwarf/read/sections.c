/* SPDX-License-Identifier: MIT
 * Section names, initial lengths, tables of offsets or addresses, and the headers of units. */
#include "dwarf/read/sections.h"

#include "dwarf/read/constants.h"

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

static void read_version_5(struct cursor *c, struct dwarf_unit_header *header)
{
    header->type = cursor_u8(c);
    header->encoding.address_size = cursor_u8(c);
    header->abbrev_offset = cursor_uint(c, header->encoding.offset_size);
    if (header->type == DW_UT_compile || header->type == DW_UT_partial)
        return;
    header->id = cursor_u64(c);
    if (header->type == DW_UT_type || header->type == DW_UT_split_type)
        header->type_offset = cursor_uint(c, header->encoding.offset_size);
    else if (header->type != DW_UT_skeleton && header->type != DW_UT_split_compile)
        cursor_fail(c);
}

bool dwarf_unit_header_read(const struct dwarf_sections *sections, uint64_t offset,
                            struct dwarf_unit_header *header, whet_error *err)
{
    *header = (struct dwarf_unit_header){.offset = offset, .type = DW_UT_compile};
    struct dwarf_encoding *encoding = &header->encoding;
    struct cursor c = dwarf_contribution_open(sections->data[DWARF_INFO], offset, sections->swap,
                                              &encoding->offset_size);
    if (c.failed)
        return dwarf_malformed(err, sections, DWARF_INFO, offset, "unit runs past the section");
    header->end_offset = dwarf_offset(sections, DWARF_INFO, c.end);
    encoding->version = cursor_u16(&c);
    if (encoding->version < 2 || encoding->version > 5)
        return dwarf_malformed(err, sections, DWARF_INFO, offset, "unit's version is not 2 to 5");
    if (encoding->version == 5) {
        read_version_5(&c, header);
    } else {
        header->abbrev_offset = cursor_uint(&c, encoding->offset_size);
        encoding->address_size = cursor_u8(&c);
        if (sections->is_types) {
            header->type = DW_UT_type;
            header->id = cursor_u64(&c);
            header->type_offset = cursor_uint(&c, encoding->offset_size);
        }
    }
    if (c.failed || !dwarf_is_address_size(encoding->address_size))
        return dwarf_malformed(err, sections, DWARF_INFO, offset, "bad unit header");
    header->root_offset = dwarf_offset(sections, DWARF_INFO, c.pos);
    return true;
}
