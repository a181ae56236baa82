/* SPDX-License-Identifier: MIT
 * Iterates the address ranges of an entry (DWARF 5, section 2.17): a low and a high pc, or a range
 * list. It also reads location lists (section 2.6.2), which add an expression to each range.
 *
 * Most functions are inline, so that an iterator on the stack lives in registers. */
#pragma once

#include "dwarf/read/unit.h"

enum dwarf_list_format {
    DWARF_LIST_NATIVE_PAIRS, /* DWARF_LIST_PAIRS with 8-byte addresses in our byte order. */
    DWARF_LIST_PAIRS,        /* Versions 2 to 4. */
    DWARF_LIST_CODED,        /* Version 5: each item starts with a DW_RLE or DW_LLE code. */
    DWARF_LIST_GNU_SPLIT, /* Locations in a version 4 split unit: coded, with fixed-size lengths. */
    DWARF_LIST_SINGLE,    /* One range, `base` to `single_end`. The cursor holds its expression. */
    DWARF_LIST_ENDED,
};

struct dwarf_ranges {
    struct cursor cursor;
    uint64_t base, single_end;
    enum dwarf_list_format format;
    unsigned address_size;
    const struct dwarf_unit *unit;
    const char *section; /* The name of the list's section; NULL if there is no list. */
    uint64_t offset;     /* Of the list. */
};

/* Sets one member at a time, since GCC keeps a struct in memory once it is copied whole. */
static ALWAYS_INLINE void dwarf_list_open(struct dwarf_ranges *it, const struct dwarf_unit *unit,
                                          const char *section, whet_bytes bytes, uint64_t offset)
{
    struct cursor c = cursor_open_at(bytes, offset, unit->sections->swap);
    cursor_assign(&it->cursor, c);
    it->base = unit->base_address;
    it->single_end = 0;
    it->address_size = unit->header.encoding.address_size;
    it->format = unit->header.encoding.version >= 5 ? DWARF_LIST_CODED : DWARF_LIST_PAIRS;
    if (it->format == DWARF_LIST_PAIRS && it->address_size == 8 && !c.swap)
        it->format = DWARF_LIST_NATIVE_PAIRS;
    it->unit = unit;
    it->section = section;
    it->offset = offset;
}

static ALWAYS_INLINE void dwarf_list_open_single(struct dwarf_ranges *it,
                                                 const struct dwarf_unit *unit,
                                                 whet_dwarf_range range, whet_bytes expression,
                                                 bool is_valid)
{
    dwarf_list_open(it, unit, NULL, expression, 0);
    it->cursor.failed = !is_valid;
    it->base = range.start;
    it->single_end = range.end;
    it->format = DWARF_LIST_SINGLE;
}

static ALWAYS_INLINE void dwarf_list_open_failed(struct dwarf_ranges *it,
                                                 const struct dwarf_unit *unit)
{
    dwarf_list_open_single(it, unit, (whet_dwarf_range){0}, (whet_bytes){0}, false);
}

/* The section offset of list `index` in the offset table at `base`; UINT64_MAX if there is none. */
uint64_t dwarf_list_offset(const struct dwarf_unit *unit, whet_bytes bytes, uint64_t base,
                           uint64_t index);

static ALWAYS_INLINE void dwarf_ranges_open_list(struct dwarf_ranges *it,
                                                 const struct dwarf_unit *unit,
                                                 struct dwarf_value value)
{
    bool coded = unit->header.encoding.version >= 5;
    whet_bytes bytes = unit->sections->data[coded ? DWARF_RNGLISTS : DWARF_RANGES];
    uint64_t offset = UINT64_MAX;
    if (dwarf_is_section_offset(value))
        offset = saturating_add(value.number, unit->ranges_base);
    else if (value.kind == WHET_DWARF_RNGLIST_INDEX)
        offset = dwarf_list_offset(unit, bytes, unit->rnglists_base, value.number);
    if (unlikely(offset == UINT64_MAX))
        dwarf_list_open_failed(it, unit);
    else
        dwarf_list_open(it, unit, coded ? ".debug_rnglists" : ".debug_ranges", bytes, offset);
}

struct dwarf_ranges dwarf_ranges_open(const struct dwarf_unit *unit,
                                      const struct dwarf_extent *extent);

/* Reads two addresses of `size` bytes each. */
static ALWAYS_INLINE whet_dwarf_range dwarf_read_pair(struct cursor *c, unsigned size)
{
    whet_dwarf_range pair;
    if (likely(size == 8 && !c->swap && cursor_left(c) >= 16)) {
        memcpy(&pair.start, c->pos, 8);
        memcpy(&pair.end, c->pos + 8, 8);
        c->pos += 16;
    } else {
        pair.start = cursor_uint(c, size);
        pair.end = cursor_uint(c, size);
    }
    return pair;
}

/* Adds the base address. A base of -1 or -2 marks discarded code, and gives an empty range. */
static ALWAYS_INLINE whet_dwarf_range dwarf_list_rebase(const struct dwarf_ranges *it,
                                                        unsigned size, whet_dwarf_range range)
{
    bool discarded = it->base >= dwarf_largest_address(size) - 1;
    return unlikely(discarded) ? (whet_dwarf_range){0}
                               : (whet_dwarf_range){it->base + range.start, it->base + range.end};
}

static ALWAYS_INLINE uint64_t dwarf_list_address(struct dwarf_ranges *it, bool indexed)
{
    if (!indexed)
        return cursor_uint(&it->cursor, it->address_size);
    uint64_t address;
    if (!dwarf_unit_indexed_address(it->unit, cursor_uleb(&it->cursor), &address))
        cursor_fail(&it->cursor);
    return address;
}

/* This function and the next read one item's addresses, and return whether the item is a range. */
static ALWAYS_INLINE bool dwarf_list_read_pair(struct dwarf_ranges *it, unsigned size,
                                               whet_dwarf_range *range)
{
    whet_dwarf_range pair = dwarf_read_pair(&it->cursor, size);
    if (pair.start == 0 && pair.end == 0) {
        it->format = DWARF_LIST_ENDED;
        return false;
    }
    if (unlikely(pair.start == dwarf_largest_address(size))) {
        it->base = pair.end;
        return false;
    }
    *range = dwarf_list_rebase(it, size, pair);
    return true;
}

static ALWAYS_INLINE bool dwarf_list_read_coded(struct dwarf_ranges *it, bool of_locations,
                                                whet_dwarf_range *range)
{
    struct cursor *c = &it->cursor;
    unsigned kind = cursor_u8(c);
    if (kind == DW_RLE_offset_pair || (of_locations && kind == DW_LLE_GNU_view_pair)) {
        uint64_t start = cursor_uleb(c);
        *range = dwarf_list_rebase(it, it->address_size, (whet_dwarf_range){start, cursor_uleb(c)});
        return kind == DW_RLE_offset_pair;
    }
    if (of_locations && kind == DW_LLE_default_location) {
        *range = (whet_dwarf_range){0, UINT64_MAX};
        return true;
    }
    kind -= of_locations && kind > DW_LLE_default_location;
    if (kind == DW_RLE_end_of_list || kind > DW_RLE_start_length) {
        if (kind != DW_RLE_end_of_list)
            cursor_fail(c);
        it->format = DWARF_LIST_ENDED;
        return false;
    }
    bool indexed = kind < DW_RLE_offset_pair;
    uint64_t start = dwarf_list_address(it, indexed);
    if (kind == DW_RLE_base_address || kind == DW_RLE_base_addressx) {
        it->base = start;
        return false;
    }
    if (kind == DW_RLE_start_end || kind == DW_RLE_startx_endx)
        *range = (whet_dwarf_range){start, dwarf_list_address(it, indexed)};
    else
        *range = (whet_dwarf_range){
            start, start + (it->format == DWARF_LIST_CODED ? cursor_uleb(c) : cursor_u32(c))};
    return true;
}

/* Skips empty ranges, and ranges whose base the linker has marked as discarded. A failed cursor
 * reads zeros, which end a list of any format. */
static ALWAYS_INLINE bool dwarf_list_next(struct dwarf_ranges *it, bool of_locations,
                                          whet_dwarf_range *range, whet_bytes *expression)
{
    struct cursor *c = &it->cursor;
    for (;;) {
        if (likely(it->format == DWARF_LIST_NATIVE_PAIRS)) {
            c->swap = false; /* Already false; saying so removes the compiler's tests of it. */
            if (!dwarf_list_read_pair(it, 8, range)) {
                if (it->format == DWARF_LIST_ENDED)
                    return false;
                continue;
            }
            if (of_locations)
                *expression = cursor_take(c, cursor_u16(c));
        } else if (it->format == DWARF_LIST_PAIRS) {
            if (!dwarf_list_read_pair(it, it->address_size, range))
                continue;
            if (of_locations)
                *expression = cursor_take(c, cursor_u16(c));
        } else if (it->format == DWARF_LIST_ENDED) {
            return false;
        } else if (it->format == DWARF_LIST_SINGLE) {
            *range = (whet_dwarf_range){it->base, it->single_end};
            it->format = DWARF_LIST_ENDED;
            if (of_locations)
                *expression = (whet_bytes){c->pos, cursor_left(c)};
        } else if (!dwarf_list_read_coded(it, of_locations, range)) {
            continue;
        } else if (of_locations) {
            *expression =
                cursor_take(c, it->format == DWARF_LIST_CODED ? cursor_uleb(c) : cursor_u16(c));
        }
        if (likely(range->start < range->end && !c->failed))
            return true;
    }
}

static ALWAYS_INLINE bool dwarf_ranges_next(struct dwarf_ranges *it, whet_dwarf_range *range)
{
    return dwarf_list_next(it, false, range, NULL);
}

static ALWAYS_INLINE bool dwarf_list_check(const struct dwarf_ranges *it, const char *bad_list,
                                           const char *bad_entry, whet_error *err)
{
    if (likely(!it->cursor.failed))
        return true;
    const struct dwarf_sections *sections = it->unit->sections;
    if (it->section)
        return dwarf_fail_in(err, WHET_MALFORMED, sections->path, it->section, it->offset,
                             bad_list);
    return dwarf_malformed(err, sections, DWARF_INFO, it->unit->header.offset, bad_entry);
}

static ALWAYS_INLINE bool dwarf_ranges_check(const struct dwarf_ranges *it, whet_error *err)
{
    return dwarf_list_check(it, "bad range list", "unit has an entry with a bad address range",
                            err);
}

/* Entries may share a list, so the file's size does not bound the work of reading all their ranges.
 * Subtracts the bytes that `it` has read from `*budget`, and fails when none are left. */
bool dwarf_ranges_charge(const struct dwarf_ranges *it, uint64_t *budget, whet_error *err);

/* The initial budget for dwarf_ranges_charge(), far above what real files use. */
uint64_t dwarf_ranges_budget(const struct dwarf_sections *sections);

/* One unit's ranges in .debug_aranges, which lists some or all units (section 6.1.2). */
struct dwarf_arange_set {
    uint64_t unit_offset;
    uint64_t next_offset; /* Of the following set. */
    struct cursor tuples;
    uint8_t address_size;
};

/* Validates the whole set, so iterating cannot fail. `next_offset` advances even on failure. */
bool dwarf_arange_set_open(const struct dwarf_sections *sections, uint64_t offset,
                           struct dwarf_arange_set *set, whet_error *err);

/* Skips pairs of zeros. One ends the set, but linkers also write them for discarded code. */
static ALWAYS_INLINE bool dwarf_arange_set_next(struct dwarf_arange_set *set,
                                                whet_dwarf_range *range)
{
    while (cursor_left(&set->tuples)) {
        *range = dwarf_read_pair(&set->tuples, set->address_size);
        range->end += range->start;
        if (likely(range->start || range->end))
            return true;
    }
    return false;
}
