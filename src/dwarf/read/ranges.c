/* SPDX-License-Identifier: MIT
 * Finds the ranges of an entry or of a unit, and bounds the work of reading them. */
#include "dwarf/read/ranges.h"

enum {
    BUDGET_PER_BYTE = 64,
};

uint64_t dwarf_list_offset(const struct dwarf_unit *unit, whet_bytes bytes, uint64_t base,
                           uint64_t index)
{
    unsigned size = unit->header.encoding.offset_size;
    struct cursor c = cursor_open_at(bytes, base, unit->sections->swap);
    cursor_take_array(&c, index, size);
    uint64_t offset = cursor_uint(&c, size);
    return c.failed ? UINT64_MAX : saturating_add(base, offset);
}

static bool read_low_and_high(const struct dwarf_unit *unit, const struct dwarf_extent *extent,
                              whet_dwarf_range *pair)
{
    if (!dwarf_unit_address(unit, extent->low_pc, &pair->start))
        return false;
    if (extent->high_pc.kind != WHET_DWARF_CONSTANT)
        return dwarf_unit_address(unit, extent->high_pc, &pair->end);
    pair->end = pair->start + extent->high_pc.number;
    return true;
}

struct dwarf_ranges dwarf_ranges_open(const struct dwarf_unit *unit,
                                      const struct dwarf_extent *extent)
{
    struct dwarf_ranges it;
    if (extent->ranges.kind != DWARF_ABSENT) {
        dwarf_ranges_open_list(&it, unit, extent->ranges);
        return it;
    }
    whet_dwarf_range pair = {0};
    bool is_valid = extent->low_pc.kind == DWARF_ABSENT || extent->high_pc.kind == DWARF_ABSENT ||
                    read_low_and_high(unit, extent, &pair);
    dwarf_list_open_single(&it, unit, pair, (whet_bytes){0}, is_valid);
    return it;
}

bool dwarf_ranges_charge(const struct dwarf_ranges *it, uint64_t *budget, whet_error *err)
{
    const struct dwarf_sections *sections = it->unit->sections;
    if (!it->section)
        return true;
    enum dwarf_section section =
        it->unit->header.encoding.version >= 5 ? DWARF_RNGLISTS : DWARF_RANGES;
    uint64_t reached = dwarf_offset(sections, section, it->cursor.pos);
    *budget -= MIN(*budget, reached > it->offset ? reached - it->offset : 0);
    return *budget > 0 || dwarf_malformed(err, sections, section, it->offset,
                                          "range lists are reused more than 64 times over");
}

uint64_t dwarf_ranges_budget(const struct dwarf_sections *sections)
{
    uint64_t size = sections->data[DWARF_RANGES].size + sections->data[DWARF_RNGLISTS].size;
    return (size + 1) * BUDGET_PER_BYTE;
}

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
