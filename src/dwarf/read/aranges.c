/* SPDX-License-Identifier: MIT
 * Reads the headers of address range sets. */
#include "dwarf/read/aranges.h"

bool dwarf_arange_set_open(const struct dwarf_sections *sections, uint64_t offset,
                           struct dwarf_arange_set *set, whet_error *err)
{
    uint8_t offset_size;
    struct cursor c = dwarf_contribution_open(sections->data[DWARF_ARANGES], offset, sections->swap,
                                              &offset_size);
    set->next_offset = c.failed ? UINT64_MAX : dwarf_offset(sections, DWARF_ARANGES, c.end);
    uint16_t version = cursor_u16(&c);
    set->unit_offset = cursor_uint(&c, offset_size);
    set->address_size = cursor_u8(&c);
    uint8_t segment_size = cursor_u8(&c);
    if (c.failed || version != 2 || segment_size != 0 || !dwarf_is_address_size(set->address_size))
        return dwarf_malformed(err, sections, DWARF_ARANGES, offset, "bad header");
    uint64_t tuple_size = 2 * (uint64_t)set->address_size;
    uint64_t header_size = dwarf_offset(sections, DWARF_ARANGES, c.pos) - offset;
    cursor_take(&c, align_up(header_size, tuple_size) - header_size);
    set->tuples = c;
    return (!c.failed && cursor_left(&c) % tuple_size == 0) ||
           dwarf_malformed(err, sections, DWARF_ARANGES, offset, "set ends inside a range");
}
