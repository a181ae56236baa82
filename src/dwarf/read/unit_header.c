/* SPDX-License-Identifier: MIT
 * Reads unit headers of versions 2 to 5. */
#include "dwarf/read/unit_header.h"

#include "dwarf/read/constants.h"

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
