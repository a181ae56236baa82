/* SPDX-License-Identifier: MIT
 * Inline definitions for whet/dwarf/lists.h. Not API: see common.h. */
#ifndef WHET_DWARF_INLINE_LISTS_H
#define WHET_DWARF_INLINE_LISTS_H
#ifndef WHET_EXPORT_INLINE
#pragma GCC system_header
#endif

#include "whet/dwarf/inline/unit.h"
#include "whet/dwarf/lists.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A range list or a location list. */
struct WHET_STATE whet_inline_list {
    const uint8_t *pos, *end;
    uint64_t base;
    const whet_dwarf_unit *unit;
    uint64_t offset; /* Of the list. Without a list, the end of the only range. */
    uint8_t
        format; /* A WHET_LIST constant; WHET_LIST_GENERAL while the base marks discarded code. */
    uint8_t general_format; /* The library's own, while `format` is WHET_LIST_GENERAL. */
    bool is_single;         /* There is no list. */
    bool failed;
};

/* clang-format off */
#define WHET_RANGE_MEMBERS(X) X(start) X(end)
#define WHET_LOCATION_MEMBERS(X) X(range.start) X(range.end) X(expression.data) X(expression.size)
#define WHET_PUBNAME_MEMBERS(X) X(name.data) X(name.size) X(offset) X(gnu_flags)
/* clang-format on */

WHET_API void whet_general_ranges_open(struct whet_inline_list *self, const whet_dwarf_unit *unit,
                                       const whet_dwarf_attribute *attribute);
WHET_API bool whet_general_ranges_next(struct whet_inline_list *self, whet_dwarf_range *range);
WHET_API bool whet_general_ranges_check(const struct whet_inline_list *self, whet_error *err);
WHET_API void whet_general_locations_open(struct whet_inline_list *self,
                                          const whet_dwarf_unit *unit,
                                          const whet_dwarf_attribute *attribute);
WHET_API bool whet_general_locations_next(struct whet_inline_list *self,
                                          whet_dwarf_location *location);
WHET_API bool whet_general_locations_check(const struct whet_inline_list *self, whet_error *err);

WHET_HELPER void whet_inline_list_open(struct whet_inline_list *self, bool of_locations,
                                       const whet_dwarf_unit *unit,
                                       const whet_dwarf_attribute *attribute)
{
    const struct whet_inline_unit *known = (const struct whet_inline_unit *)unit;
    const whet_bytes *section = of_locations ? &known->locations : &known->ranges;
    if (WHET_FAST(attribute->kind == known->list_kind && attribute->number < section->size)) {
        self->pos = section->data + attribute->number;
        self->end = section->data + section->size;
        self->base = known->base_address;
        self->unit = unit;
        self->offset = attribute->number;
        self->format = known->list_format;
        self->general_format = 0;
        self->is_single = self->failed = false;
        return;
    }
    whet_dwarf_attribute copy = {attribute->number, attribute->data, 0, 0, attribute->kind};
    if (of_locations)
        whet_general_locations_open(self, unit, &copy);
    else
        whet_general_ranges_open(self, unit, &copy);
}

enum whet_inline_item {
    WHET_ITEM_UNREAD, /* Left to the general function. */
    WHET_ITEM_END,
    WHET_ITEM_BASE, /* The new base address is in `range.start`. */
    WHET_ITEM_RANGE,
};

/* This function and the next read the addresses of an item at `*at`, where WHET_ITEM_ROOM bytes
 * can be read. That is enough for the size of the item's expression too. */
enum {
    WHET_ITEM_ROOM = 18
};

WHET_HELPER enum whet_inline_item whet_inline_list_pair(const struct whet_inline_list *self,
                                                        const uint8_t **at, whet_dwarf_range *range)
{
    uint64_t start = whet_inline_load(*at, 8), end = whet_inline_load(*at + 8, 8);
    *at += 16;
    if (!(start | end))
        return WHET_ITEM_END;
    if (start == UINT64_MAX) {
        range->start = end;
        return WHET_ITEM_BASE;
    }
    range->start = self->base + start;
    range->end = self->base + end;
    return WHET_ITEM_RANGE;
}

WHET_HELPER enum whet_inline_item whet_inline_list_coded(const struct whet_inline_list *self,
                                                         bool of_locations, const uint8_t **at,
                                                         whet_dwarf_range *range)
{
    /* DW_RLE or DW_LLE codes. */
    const unsigned end_of_list = 0, base_addressx = 1, offset_pair = 4;
    const unsigned base_address = of_locations ? 6 : 5, start_length = of_locations ? 8 : 7;
    unsigned code = *(*at)++;
    uint64_t first, second;
    if (WHET_LIKELY(code == offset_pair)) {
        if (!whet_inline_uleb(at, *at + 8, &first) || !whet_inline_uleb(at, *at + 8, &second))
            return WHET_ITEM_UNREAD;
        range->start = self->base + first;
        range->end = self->base + second;
        return WHET_ITEM_RANGE;
    }
    if (code == end_of_list)
        return WHET_ITEM_END;
    if (code == base_addressx) {
        whet_bytes table = ((const struct whet_inline_unit *)self->unit)->addresses;
        if (!whet_inline_uleb(at, *at + 8, &first) || first >= table.size / 8)
            return WHET_ITEM_UNREAD;
        range->start = whet_inline_load(table.data + 8 * first, 8);
        return WHET_ITEM_BASE;
    }
    range->start = whet_inline_load(*at, 8);
    *at += 8;
    if (code == base_address)
        return WHET_ITEM_BASE;
    if (code != start_length || !whet_inline_uleb(at, *at + 8, &second))
        return WHET_ITEM_UNREAD;
    range->end = range->start + second;
    return WHET_ITEM_RANGE;
}

/* Reads one item, with its expression if it has one. An empty range also gives WHET_ITEM_BASE. */
WHET_HELPER enum whet_inline_item whet_inline_list_take(struct whet_inline_list *self,
                                                        bool of_locations, bool is_coded,
                                                        whet_dwarf_location *found)
{
    const uint8_t *at = self->pos;
    if (WHET_UNLIKELY(self->end - at < WHET_ITEM_ROOM))
        return WHET_ITEM_UNREAD;
    enum whet_inline_item item =
        is_coded ? whet_inline_list_coded(self, of_locations, &at, &found->range)
                 : whet_inline_list_pair(self, &at, &found->range);
    if (item == WHET_ITEM_BASE) {
        if (WHET_UNLIKELY(found->range.start >= UINT64_MAX - 1))
            return WHET_ITEM_UNREAD;
        self->base = found->range.start;
        self->pos = at;
    }
    if (item != WHET_ITEM_RANGE)
        return item;
    if (of_locations) {
        uint64_t size = whet_inline_load(at, 2);
        if (!is_coded)
            at += 2;
        else if (!whet_inline_uleb(&at, at + 3, &size))
            return WHET_ITEM_UNREAD;
        if (WHET_UNLIKELY(size > (size_t)(self->end - at)))
            return WHET_ITEM_UNREAD;
        found->expression = whet_inline_bytes(at, (size_t)size);
        at += size;
    }
    self->pos = at;
    return WHET_LIKELY(found->range.start < found->range.end) ? WHET_ITEM_RANGE : WHET_ITEM_BASE;
}

/* Never returns WHET_ITEM_BASE. The end of a list is not passed, so it is found again. */
WHET_HELPER enum whet_inline_item
whet_inline_list_next(struct whet_inline_list *self, bool of_locations, whet_dwarf_location *found)
{
    enum whet_inline_item item;
    do {
        if (WHET_FAST_PATHS && self->format == WHET_LIST_PAIRS)
            item = whet_inline_list_take(self, of_locations, false, found);
        else if (WHET_FAST(self->format == WHET_LIST_CODED))
            item = whet_inline_list_take(self, of_locations, true, found);
        else
            item = WHET_ITEM_UNREAD;
    } while (item == WHET_ITEM_BASE);
    return item;
}

WHET_INLINE void whet_dwarf_ranges_open(whet_dwarf_ranges *it, const whet_dwarf_unit *unit,
                                        const whet_dwarf_attribute *attribute)
{
    WHET_SELF(struct whet_inline_list, it);
    whet_inline_list_open(self, false, unit, attribute);
}

WHET_INLINE bool whet_dwarf_ranges_next(whet_dwarf_ranges *it, whet_dwarf_range *range)
{
    WHET_SELF(struct whet_inline_list, it);
    whet_dwarf_location next;
    enum whet_inline_item kind = whet_inline_list_next(self, false, &next);
    if (WHET_UNLIKELY(kind == WHET_ITEM_UNREAD))
        WHET_RETURN_ITEM(WHET_RANGE_MEMBERS, range, whet_general_ranges_next(self, item));
    if (kind == WHET_ITEM_END)
        return false;
    *range = next.range;
    return true;
}

WHET_INLINE bool whet_dwarf_ranges_check(const whet_dwarf_ranges *it, whet_error *err)
{
    WHET_SELF(const struct whet_inline_list, it);
    return WHET_LIKELY(!self->failed) || whet_general_ranges_check(self, err);
}

WHET_INLINE void whet_dwarf_locations_open(whet_dwarf_locations *it, const whet_dwarf_unit *unit,
                                           const whet_dwarf_attribute *attribute)
{
    WHET_SELF(struct whet_inline_list, it);
    whet_inline_list_open(self, true, unit, attribute);
}

WHET_INLINE bool whet_dwarf_locations_next(whet_dwarf_locations *it, whet_dwarf_location *location)
{
    WHET_SELF(struct whet_inline_list, it);
    whet_dwarf_location next;
    enum whet_inline_item kind = whet_inline_list_next(self, true, &next);
    if (WHET_UNLIKELY(kind == WHET_ITEM_UNREAD))
        WHET_RETURN_ITEM(WHET_LOCATION_MEMBERS, location, whet_general_locations_next(self, item));
    if (kind == WHET_ITEM_END)
        return false;
    *location = next;
    return true;
}

WHET_INLINE bool whet_dwarf_locations_check(const whet_dwarf_locations *it, whet_error *err)
{
    WHET_SELF(const struct whet_inline_list, it);
    return WHET_LIKELY(!self->failed) || whet_general_locations_check(self, err);
}

/* The state of aranges and of public names starts with this. */
struct WHET_STATE whet_inline_set {
    const uint8_t *pos;
    const uint8_t *limit; /* The end of the set; its start if the format has no fast path. */
};

WHET_API bool whet_general_aranges_next(whet_dwarf_aranges *it, whet_dwarf_range *range);
WHET_API bool whet_general_pubnames_next(whet_dwarf_pubnames *it, whet_dwarf_pubname *name);

WHET_INLINE bool whet_dwarf_aranges_next(whet_dwarf_aranges *it, whet_dwarf_range *range)
{
    WHET_SELF(struct whet_inline_set, it);
    const uint8_t *at = self->pos;
    if (WHET_FAST(at < self->limit)) {
        uint64_t start = whet_inline_load(at, 8), size = whet_inline_load(at + 8, 8);
        if (WHET_LIKELY(size)) {
            self->pos = at + 16;
            range->start = start;
            range->end = start + size;
            return true;
        }
    }
    WHET_RETURN_ITEM(WHET_RANGE_MEMBERS, range, whet_general_aranges_next(it, item));
}

/* The first NUL from `at` to `end`; NULL if there is none. */
WHET_HELPER const uint8_t *whet_inline_find_nul(const uint8_t *at, const uint8_t *end)
{
#ifdef __SSE2__
    typedef char vector __attribute__((__vector_size__(16)));
    for (; end - at >= 32; at += 32) {
        vector low, high, zero = {0};
        __builtin_memcpy(&low, at, 16);
        __builtin_memcpy(&high, at + 16, 16);
        unsigned nuls = (unsigned)__builtin_ia32_pmovmskb128((vector)(low == zero)) |
                        (unsigned)__builtin_ia32_pmovmskb128((vector)(high == zero)) << 16;
        if (nuls)
            return at + (unsigned)__builtin_ctz(nuls);
    }
#endif
    return (const uint8_t *)__builtin_memchr(at, 0, (size_t)(end - at));
}

WHET_INLINE bool whet_dwarf_pubnames_next(whet_dwarf_pubnames *it, whet_dwarf_pubname *name)
{
    WHET_SELF(struct whet_inline_set, it);
    const uint8_t *at = self->pos;
    if (WHET_FAST(self->limit - at > 4)) {
        uint64_t offset = whet_inline_load(at, 4);
        const uint8_t *nul = whet_inline_find_nul(at + 4, self->limit);
        if (WHET_LIKELY(offset && nul)) {
            self->pos = nul + 1;
            name->name = whet_inline_bytes(at + 4, (size_t)(nul - at - 4));
            name->offset = offset;
            name->gnu_flags = 0;
            return true;
        }
    }
    WHET_RETURN_ITEM(WHET_PUBNAME_MEMBERS, name, whet_general_pubnames_next(it, item));
}

#ifdef __cplusplus
}
#endif

#endif
