/* SPDX-License-Identifier: MIT
 * The general functions of the public iterators over range lists and location lists. */
#include "whet/dwarf/inline/lists.h"

#include "dwarf/api/handle.h"
#include "dwarf/read/ranges.h"

static ALWAYS_INLINE void resume(const struct whet_inline_list *self, struct dwarf_ranges *it)
{
    const struct dwarf_unit *unit = &self->unit->unit;
    bool is_coded = unit->header.encoding.version >= 5;
    it->cursor.pos = self->pos;
    it->cursor.end = self->end;
    it->cursor.swap = unit->sections->swap;
    it->cursor.failed = self->failed;
    it->base = self->base;
    it->single_end = it->offset = self->offset;
    if (self->format == WHET_LIST_GENERAL)
        it->format = self->general_format;
    else
        it->format = is_coded ? DWARF_LIST_CODED : DWARF_LIST_NATIVE_PAIRS;
    it->address_size = unit->header.encoding.address_size;
    it->unit = unit;
}

static ALWAYS_INLINE void suspend(struct whet_inline_list *self, const struct dwarf_ranges *it)
{
    bool is_fast = (it->format == DWARF_LIST_NATIVE_PAIRS || it->format == DWARF_LIST_CODED) &&
                   it->base < UINT64_MAX - 1;
    self->pos = it->cursor.pos;
    self->end = it->cursor.end;
    self->base = it->base;
    self->format = is_fast ? self->unit->known.list_format : WHET_LIST_GENERAL;
    self->general_format = (uint8_t)it->format;
    self->failed = it->cursor.failed;
}

static ALWAYS_INLINE void start(struct whet_inline_list *self, const whet_dwarf_unit *unit,
                                const struct dwarf_ranges *it)
{
    self->unit = unit;
    self->is_single = !it->section;
    self->offset = self->is_single ? it->single_end : it->offset;
    suspend(self, it);
}

void whet_general_ranges_open(struct whet_inline_list *self, const whet_dwarf_unit *unit,
                              const whet_dwarf_attribute *attribute)
{
    struct dwarf_ranges it;
    dwarf_ranges_open_list(&it, &unit->unit, dwarf_value_of(attribute));
    start(self, unit, &it);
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

void whet_dwarf_ranges_open_entry(whet_dwarf_ranges *it, const whet_dwarf_unit *unit,
                                  uint64_t offset)
{
    struct dwarf_ranges ranges =
        ranges_of_entry(&unit->unit, offset ? offset : unit->unit.header.root_offset);
    start(PRIVATE(struct whet_inline_list, it), unit, &ranges);
}

bool whet_general_ranges_next(struct whet_inline_list *self, whet_dwarf_range *range)
{
    struct dwarf_ranges it;
    resume(self, &it);
    whet_dwarf_range next; /* So that the caller's range is left alone at the end. */
    bool found = dwarf_ranges_next(&it, &next);
    suspend(self, &it);
    if (found)
        *range = next;
    return found;
}

bool whet_general_ranges_check(const struct whet_inline_list *self, whet_error *err)
{
    struct dwarf_ranges it;
    resume(self, &it);
    bool is_coded = it.unit->header.encoding.version >= 5;
    it.section =
        self->is_single ? NULL : dwarf_section_name(is_coded ? DWARF_RNGLISTS : DWARF_RANGES);
    return dwarf_ranges_check(&it, err);
}

void whet_general_locations_open(struct whet_inline_list *self, const whet_dwarf_unit *unit,
                                 const whet_dwarf_attribute *attribute)
{
    _Static_assert(sizeof *self <= sizeof(whet_dwarf_locations), "no room");
    struct dwarf_ranges it;
    const struct dwarf_unit *own = &unit->unit;
    unsigned version = own->header.encoding.version;
    const whet_dwarf_section *section = dwarf_location_section(unit);
    uint64_t offset = attribute->number;
    bool is_list = attribute->kind == WHET_DWARF_SECTION_OFFSET ||
                   (attribute->kind == WHET_DWARF_CONSTANT && version < 4);
    if (!is_list && attribute->kind == WHET_DWARF_LOCLIST_INDEX) {
        offset = dwarf_list_offset(own, section->bytes, own->loclists_base, offset);
        is_list = offset != UINT64_MAX;
    }
    if (is_list) {
        dwarf_list_open(&it, own, section->name, section->bytes, offset);
        if (unlikely(unit->dwarf->is_dwo && version < 5))
            it.format = DWARF_LIST_GNU_SPLIT;
    } else if (attribute->kind == WHET_DWARF_BLOCK) {
        dwarf_list_open_single(&it, own, (whet_dwarf_range){0, UINT64_MAX},
                               (whet_bytes){attribute->data, (size_t)attribute->number}, true);
    } else {
        dwarf_list_open_failed(&it, own);
    }
    start(self, unit, &it);
}

bool whet_general_locations_next(struct whet_inline_list *self, whet_dwarf_location *location)
{
    struct dwarf_ranges it;
    resume(self, &it);
    whet_dwarf_range next;
    bool found = dwarf_list_next(&it, true, &next, &location->expression);
    suspend(self, &it);
    if (found)
        location->range = next;
    return found;
}

bool whet_general_locations_check(const struct whet_inline_list *self, whet_error *err)
{
    struct dwarf_ranges it;
    resume(self, &it);
    it.section = self->is_single ? NULL : dwarf_location_section(self->unit)->name;
    return dwarf_list_check(&it, "bad location list", "unit has an entry with a bad location", err);
}
