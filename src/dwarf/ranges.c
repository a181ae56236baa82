/* SPDX-License-Identifier: MIT
 * Reads range lists of both generations. */
#include "dwarf/ranges.h"

enum {
    BUDGET_PER_BYTE = 64,
};

static bool open_list(struct dwarf_ranges *it, struct dwarf_value value)
{
    const struct dwarf_unit *unit = it->unit;
    uint64_t offset = value.number;
    if (value.meaning == DWARF_RNGLIST_INDEX) {
        if (!dwarf_table_item(unit->sections, DWARF_RNGLISTS, unit->rnglists_base, value.number,
                              unit->header.encoding.offset_size, &offset))
            return false;
        offset = saturating_add(offset, unit->rnglists_base);
    } else if (!dwarf_is_section_offset(value)) {
        return false;
    }
    it->section = unit->header.encoding.version >= 5 ? DWARF_RNGLISTS : DWARF_RANGES;
    it->offset = offset;
    it->cursor = dwarf_cursor(unit->sections, it->section, offset);
    it->in_list = true;
    return true;
}

static bool read_pair(const struct dwarf_unit *unit, const struct dwarf_extent *extent,
                      struct dwarf_range *pair)
{
    if (!dwarf_unit_address(unit, extent->low_pc, &pair->start))
        return false;
    if (extent->high_pc.meaning != DWARF_CONSTANT)
        return dwarf_unit_address(unit, extent->high_pc, &pair->end);
    pair->end = pair->start + extent->high_pc.number;
    return true;
}

struct dwarf_ranges dwarf_ranges_open(const struct dwarf_unit *unit,
                                      const struct dwarf_extent *extent)
{
    struct dwarf_ranges it = {
        .unit = unit,
        .section = DWARF_INFO,
        .offset = unit->header.offset,
        .base = unit->base_address,
    };
    if (extent->ranges.meaning != DWARF_ABSENT)
        it.cursor.failed = !open_list(&it, extent->ranges) || it.cursor.failed;
    else if (extent->low_pc.meaning != DWARF_ABSENT && extent->high_pc.meaning != DWARF_ABSENT)
        it.cursor.failed = !read_pair(unit, extent, &it.pair);
    return it;
}

static struct dwarf_range from_base(const struct dwarf_ranges *it, uint64_t start, uint64_t end)
{
    bool discarded = it->base >= dwarf_largest_address(it->unit->header.encoding.address_size) - 1;
    return discarded ? (struct dwarf_range){0}
                     : (struct dwarf_range){it->base + start, it->base + end};
}

/* Each of these two reads one item of a list. One that is not a range gives an empty range. */
static struct dwarf_range read_ranges_item(struct dwarf_ranges *it)
{
    unsigned size = it->unit->header.encoding.address_size;
    uint64_t start = cursor_uint(&it->cursor, size), end = cursor_uint(&it->cursor, size);
    if (start == 0 && end == 0)
        it->in_list = false;
    else if (start == dwarf_largest_address(size))
        it->base = end;
    else
        return from_base(it, start, end);
    return (struct dwarf_range){0};
}

static uint64_t read_address(struct dwarf_ranges *it, bool indexed)
{
    if (!indexed)
        return cursor_uint(&it->cursor, it->unit->header.encoding.address_size);
    uint64_t address;
    if (!dwarf_unit_indexed_address(it->unit, cursor_uleb(&it->cursor), &address))
        cursor_fail(&it->cursor);
    return address;
}

static struct dwarf_range read_rnglists_item(struct dwarf_ranges *it)
{
    struct cursor *c = &it->cursor;
    uint8_t kind = cursor_u8(c);
    uint64_t start;
    switch (kind) {
    case DW_RLE_offset_pair:
        start = cursor_uleb(c);
        return from_base(it, start, cursor_uleb(c));
    case DW_RLE_start_length:
    case DW_RLE_startx_length:
        start = read_address(it, kind == DW_RLE_startx_length);
        return (struct dwarf_range){start, start + cursor_uleb(c)};
    case DW_RLE_start_end:
    case DW_RLE_startx_endx:
        start = read_address(it, kind == DW_RLE_startx_endx);
        return (struct dwarf_range){start, read_address(it, kind == DW_RLE_startx_endx)};
    case DW_RLE_base_address:
    case DW_RLE_base_addressx:
        it->base = read_address(it, kind == DW_RLE_base_addressx);
        break;
    case DW_RLE_end_of_list:
        it->in_list = false;
        break;
    default:
        cursor_fail(c);
    }
    return (struct dwarf_range){0};
}

bool dwarf_ranges_next(struct dwarf_ranges *it, struct dwarf_range *range)
{
    *range = it->pair;
    it->pair = (struct dwarf_range){0};
    while (range->start >= range->end && it->in_list && !it->cursor.failed)
        *range = it->section == DWARF_RANGES ? read_ranges_item(it) : read_rnglists_item(it);
    return range->start < range->end && !it->cursor.failed;
}

bool dwarf_ranges_check(const struct dwarf_ranges *it, whet_error *err)
{
    return !it->cursor.failed ||
           dwarf_malformed(err, it->unit->sections, it->section, it->offset,
                           it->section == DWARF_INFO ? "unit has an entry with a bad address range"
                                                     : "bad range list");
}

bool dwarf_ranges_charge(const struct dwarf_ranges *it, uint64_t *budget, whet_error *err)
{
    const struct dwarf_sections *sections = it->unit->sections;
    if (it->section == DWARF_INFO)
        return true;
    uint64_t reached = dwarf_offset(sections, it->section, it->cursor.pos);
    *budget -= MIN(*budget, reached > it->offset ? reached - it->offset : 0);
    return *budget > 0 || dwarf_malformed(err, sections, it->section, it->offset,
                                          "range lists are reused more than 64 times over");
}

uint64_t dwarf_ranges_budget(const struct dwarf_sections *sections)
{
    uint64_t size = sections->data[DWARF_RANGES].size + sections->data[DWARF_RNGLISTS].size;
    return (size + 1) * BUDGET_PER_BYTE;
}
