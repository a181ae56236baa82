/* SPDX-License-Identifier: MIT
 * The public iterators over range lists, location lists, .debug_aranges and public names. */
#include "dwarf/api/handle.h"
#include "dwarf/read/ranges.h"

EXPORT_INLINE void whet_dwarf_ranges_open(whet_dwarf_ranges *it, const whet_dwarf_unit *unit,
                                          const whet_dwarf_attribute *attribute)
{
    dwarf_ranges_open_list(PRIVATE(struct dwarf_ranges, it), &unit->unit,
                           dwarf_value_of(attribute));
}

static struct dwarf_ranges ranges_of_entry(const struct dwarf_unit *unit, uint64_t offset)
{
    struct dwarf_entries it = dwarf_entries_open(unit, offset);
    struct dwarf_extent extent = {0};
    struct dwarf_entry entry;
    if (dwarf_entries_next(&it, &entry) && entry.abbrev)
        extent = dwarf_entries_read_extent(&it, entry);
    struct dwarf_ranges ranges = dwarf_ranges_open(unit, &extent);
    if (it.cursor.failed)
        dwarf_list_open_failed(&ranges, unit);
    return ranges;
}

EXPORT_INLINE void whet_dwarf_ranges_open_entry(whet_dwarf_ranges *it, const whet_dwarf_unit *unit,
                                                uint64_t offset)
{
    *PRIVATE(struct dwarf_ranges, it) =
        ranges_of_entry(&unit->unit, offset ? offset : unit->unit.header.root_offset);
}

/* These iterators read into a local, so that the caller's range is left alone at the end. */
EXPORT_INLINE bool whet_dwarf_ranges_next(whet_dwarf_ranges *it, whet_dwarf_range *range)
{
    whet_dwarf_range found;
    if (!dwarf_ranges_next(PRIVATE(struct dwarf_ranges, it), &found))
        return false;
    *range = found;
    return true;
}

EXPORT_INLINE bool whet_dwarf_ranges_check(const whet_dwarf_ranges *it, whet_error *err)
{
    return dwarf_ranges_check(PRIVATE(const struct dwarf_ranges, it), err);
}

EXPORT_INLINE void whet_dwarf_locations_open(whet_dwarf_locations *it, const whet_dwarf_unit *unit,
                                             const whet_dwarf_attribute *attribute)
{
    struct dwarf_ranges *self = PRIVATE(struct dwarf_ranges, it);
    const struct dwarf_unit *own = &unit->unit;
    unsigned version = own->header.encoding.version;
    const whet_dwarf_section *section =
        &unit->dwarf->by_id[version >= 5 ? WHET_DEBUG_LOCLISTS : WHET_DEBUG_LOC];
    uint64_t offset = attribute->number;
    bool is_list = attribute->kind == WHET_DWARF_SECTION_OFFSET ||
                   (attribute->kind == WHET_DWARF_CONSTANT && version < 4);
    if (!is_list && attribute->kind == WHET_DWARF_LOCLIST_INDEX) {
        offset = dwarf_list_offset(own, section->bytes, own->loclists_base, offset);
        is_list = offset != UINT64_MAX;
    }
    if (is_list) {
        dwarf_list_open(self, own, section->name, section->bytes, offset);
        if (unlikely(unit->dwarf->is_dwo && version < 5))
            self->format = DWARF_LIST_GNU_SPLIT;
    } else if (attribute->kind == WHET_DWARF_BLOCK) {
        dwarf_list_open_single(self, own, (whet_dwarf_range){0, UINT64_MAX},
                               (whet_bytes){attribute->data, (size_t)attribute->number}, true);
    } else {
        dwarf_list_open_failed(self, own);
    }
}

EXPORT_INLINE bool whet_dwarf_locations_next(whet_dwarf_locations *it,
                                             whet_dwarf_location *location)
{
    whet_dwarf_range found;
    if (!dwarf_list_next(PRIVATE(struct dwarf_ranges, it), true, &found, &location->expression))
        return false;
    location->range = found;
    return true;
}

EXPORT_INLINE bool whet_dwarf_locations_check(const whet_dwarf_locations *it, whet_error *err)
{
    return dwarf_list_check(PRIVATE(const struct dwarf_ranges, it), "bad location list",
                            "unit has an entry with a bad location", err);
}

EXPORT_INLINE bool whet_dwarf_aranges_open(whet_dwarf_aranges *it, const whet_dwarf *dwarf,
                                           uint64_t offset, whet_error *err)
{
    struct dwarf_arange_set set;
    bool read = dwarf_arange_set_open(&dwarf->sections, offset, &set, err);
    it->unit_offset = set.unit_offset;
    it->end_offset = set.next_offset;
    *PRIVATE(struct dwarf_arange_set, it) = read ? set : (struct dwarf_arange_set){0};
    return read;
}

EXPORT_INLINE bool whet_dwarf_aranges_next(whet_dwarf_aranges *it, whet_dwarf_range *range)
{
    whet_dwarf_range found;
    if (!dwarf_arange_set_next(PRIVATE(struct dwarf_arange_set, it), &found))
        return false;
    *range = found;
    return true;
}

/* .debug_pubnames or .debug_pubtypes (DWARF 4, 6.1.1), or GNU's variants with a byte of flags. */
struct names {
    struct cursor cursor;
    const whet_dwarf *dwarf;
    whet_dwarf_section_id section;
    uint8_t offset_size;
    bool has_flags;
};

static ALWAYS_INLINE bool check_cursor(const struct names *it, const char *cause, whet_error *err)
{
    if (likely(!it->cursor.failed))
        return true;
    whet_dwarf_section section = whet_dwarf_get_section(it->dwarf, it->section);
    size_t offset = section.bytes.data ? (size_t)(it->cursor.pos - section.bytes.data) : 0;
    return dwarf_fail_in(err, WHET_MALFORMED, it->dwarf->path, section.name, offset, cause);
}

EXPORT_INLINE bool whet_dwarf_pubnames_open(whet_dwarf_pubnames *it, const whet_dwarf *dwarf,
                                            whet_dwarf_section_id section, uint64_t offset,
                                            whet_error *err)
{
    struct names *self = PRIVATE(struct names, it);
    whet_bytes bytes = whet_dwarf_get_section(dwarf, section).bytes;
    uint8_t offset_size;
    struct cursor body = dwarf_contribution_open(bytes, offset, dwarf->sections.swap, &offset_size);
    *self = (struct names){.cursor = body,
                           .dwarf = dwarf,
                           .section = section,
                           .offset_size = offset_size,
                           .has_flags = section == WHET_DEBUG_GNU_PUBNAMES ||
                                        section == WHET_DEBUG_GNU_PUBTYPES};
    struct cursor *c = &self->cursor;
    it->end_offset = c->failed ? UINT64_MAX : (uint64_t)(c->end - bytes.data);
    if (cursor_u16(c) != 2)
        cursor_fail(c);
    it->unit_offset = cursor_uint(c, offset_size);
    it->unit_size = cursor_uint(c, offset_size);
    return check_cursor(self, "bad header", err);
}

EXPORT_INLINE bool whet_dwarf_pubnames_next(whet_dwarf_pubnames *it, whet_dwarf_pubname *name)
{
    struct names *self = PRIVATE(struct names, it);
    struct cursor *c = &self->cursor;
    if (c->pos == c->end)
        return false;
    name->offset = likely(self->offset_size == 4) ? cursor_u32(c) : cursor_u64(c);
    if (unlikely(name->offset == 0)) {
        c->end = c->pos;
        return false;
    }
    name->gnu_flags = self->has_flags ? cursor_u8(c) : 0;
    name->name = cursor_string(c);
    return !c->failed;
}

EXPORT_INLINE bool whet_dwarf_pubnames_check(const whet_dwarf_pubnames *it, whet_error *err)
{
    return check_cursor(PRIVATE(const struct names, it), "a name is cut short", err);
}
