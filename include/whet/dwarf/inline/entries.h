/* SPDX-License-Identifier: MIT
 * Inline definitions for whet/dwarf/entries.h. Not API: see common.h. */
#ifndef WHET_DWARF_INLINE_ENTRIES_H
#define WHET_DWARF_INLINE_ENTRIES_H
#ifndef WHET_EXPORT_INLINE
#pragma GCC system_header
#endif

#include "whet/dwarf/entries.h"
#include "whet/dwarf/inline/unit.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Bounds are checked once for each run of attributes, and `pos` moves past the whole run at once,
 * so finding the next entry does not wait for this one's attributes. */
struct WHET_STATE whet_inline_entries {
    const uint8_t *pos;
    const uint8_t *limit; /* If `pos` is below this, 8 bytes can be read here. */
    /* The unread attributes. Those before `run_end` have their values from `values` to `pos`. */
    const struct whet_inline_spec *next, *run_end, *end;
    const uint8_t *values;
    const uint8_t *entry; /* The start of the current entry; NULL if there is none. */
    int64_t depth;        /* Of the entry that follows. */
    struct whet_inline_table table;
    const uint8_t *section;
    const whet_dwarf_unit *unit;
    const char *problem;
    bool failed;
};

/* clang-format off */
#define WHET_ENTRY_MEMBERS(X) X(offset) X(code) X(depth) X(tag) X(has_children)
#define WHET_ATTRIBUTE_MEMBERS(X) X(number) X(data) X(name) X(form) X(kind)
#define WHET_ABBREV_MEMBERS(X) X(code) X(tag) X(has_children)
/* clang-format on */

WHET_API bool whet_general_entries_next(struct whet_inline_entries *self, bool skips_nulls,
                                        whet_dwarf_entry *entry);
WHET_API bool whet_general_entries_next_child(struct whet_inline_entries *self, int64_t depth,
                                              whet_dwarf_entry *child);
WHET_API bool whet_general_entries_next_attribute(struct whet_inline_entries *self,
                                                  whet_dwarf_attribute *attribute);
WHET_API bool whet_general_entries_check(const struct whet_inline_entries *self, whet_error *err);
WHET_API bool whet_general_unit_abbrev(const whet_dwarf_unit *unit, uint64_t code,
                                       whet_dwarf_abbrev *abbrev);

WHET_INLINE bool whet_dwarf_unit_abbrev(const whet_dwarf_unit *unit, uint64_t code,
                                        whet_dwarf_abbrev *abbrev)
{
    const struct whet_inline_table *table = &((const struct whet_inline_unit *)unit)->table;
    if (WHET_FAST(code - 1 < table->dense_count)) {
        abbrev->code = code;
        abbrev->tag = table->abbrevs[code - 1].tag;
        abbrev->has_children = table->abbrevs[code - 1].has_children;
        return true;
    }
    WHET_RETURN_ITEM(WHET_ABBREV_MEMBERS, abbrev, whet_general_unit_abbrev(unit, code, item));
}

/* Starts `run`, whose values are at `at`. False if it comes too near the end of the unit. */
WHET_HELPER bool whet_inline_start_run(struct whet_inline_entries *self, const uint8_t *at,
                                       const struct whet_inline_spec *first,
                                       const struct whet_inline_run *run)
{
    if (WHET_UNLIKELY(run->size > self->limit - at))
        return false;
    self->values = at;
    self->pos = at + run->size;
    self->next = first;
    self->run_end = first + run->count;
    return true;
}

/* Reads the attribute that ends the current run, and starts the next run. */
WHET_HELPER bool whet_inline_end_run(struct whet_inline_entries *self, uint64_t *number,
                                     const uint8_t **data)
{
    const struct whet_inline_spec *spec = self->run_end;
    const uint8_t *at = self->pos;
    if (WHET_UNLIKELY(at >= self->limit))
        return false;
    if (spec->layout == WHET_LAYOUT_BLOCK1)
        *number = *at++;
    else if (WHET_UNLIKELY(spec->layout != WHET_LAYOUT_BLOCK && spec->layout != WHET_LAYOUT_ULEB) ||
             !whet_inline_uleb(&at, at + 8, number))
        return false;
    *data = NULL;
    if (spec->layout != WHET_LAYOUT_ULEB) {
        if (WHET_UNLIKELY((ptrdiff_t)*number > self->limit - at))
            return false;
        *data = at;
        at += *number;
    }
    return whet_inline_start_run(self, at, spec + 1, &spec->run);
}

/* Moves to the next entry, which may be a null one. If it returns false, it has at most skipped
 * some attributes. */
WHET_HELPER bool whet_inline_step(struct whet_inline_entries *self, whet_dwarf_entry *entry)
{
    uint64_t code;
    const uint8_t *at;
    while (WHET_UNLIKELY(self->run_end != self->end))
        if (!whet_inline_end_run(self, &code, &at))
            return false;
    const uint8_t *start = at = self->pos;
    if (WHET_UNLIKELY(at >= self->limit) || !whet_inline_uleb(&at, at + 8, &code))
        return false;
    entry->offset = (uint64_t)(start - self->section);
    entry->code = code;
    entry->depth = self->depth;
    if (code - 1 < self->table.dense_count) {
        const struct whet_inline_abbrev *abbrev = &self->table.abbrevs[code - 1];
        const struct whet_inline_spec *first = self->table.specs + abbrev->first_attribute;
        if (!whet_inline_start_run(self, at, first, &abbrev->run))
            return false;
        self->end = first + abbrev->attribute_count;
        self->depth += abbrev->has_children;
        entry->tag = abbrev->tag;
        entry->has_children = abbrev->has_children;
    } else if (WHET_LIKELY(code == 0)) {
        self->pos = at;
        self->next = self->end;
        self->depth--;
        entry->tag = 0;
        entry->has_children = false;
    } else {
        return false;
    }
    self->entry = start;
    return true;
}

WHET_INLINE bool whet_dwarf_entries_next_raw(whet_dwarf_entries *it, whet_dwarf_entry *entry)
{
    WHET_SELF(struct whet_inline_entries, it);
    if (WHET_FAST(whet_inline_step(self, entry)))
        return true;
    WHET_RETURN_ITEM(WHET_ENTRY_MEMBERS, entry, whet_general_entries_next(self, false, item));
}

WHET_INLINE bool whet_dwarf_entries_next(whet_dwarf_entries *it, whet_dwarf_entry *entry)
{
    WHET_SELF(struct whet_inline_entries, it);
    while (WHET_FAST(whet_inline_step(self, entry)))
        if (entry->code)
            return true;
    WHET_RETURN_ITEM(WHET_ENTRY_MEMBERS, entry, whet_general_entries_next(self, true, item));
}

WHET_INLINE bool whet_dwarf_entries_next_child(whet_dwarf_entries *it,
                                               const whet_dwarf_entry *parent,
                                               whet_dwarf_entry *child)
{
    WHET_SELF(struct whet_inline_entries, it);
    int64_t depth = parent->depth + 1;
    if (!parent->has_children || self->depth < depth)
        return false;
    if (WHET_FAST(self->depth == depth && whet_inline_step(self, child)))
        return child->code != 0;
    WHET_RETURN_ITEM(WHET_ENTRY_MEMBERS, child, whet_general_entries_next_child(self, depth, item));
}

WHET_INLINE bool whet_dwarf_entries_next_attribute(whet_dwarf_entries *it,
                                                   whet_dwarf_attribute *attribute)
{
    static const uint64_t masks[] = {0,          0xff,         0xffff,         0xffffff,
                                     0xffffffff, 0xffffffffff, 0xffffffffffff, 0xffffffffffffff,
                                     UINT64_MAX};
    WHET_SELF(struct whet_inline_entries, it);
    const struct whet_inline_spec *spec = self->next;
    uint64_t number;
    const uint8_t *data = NULL;
    if (WHET_FAST(spec != self->run_end)) {
        number = (whet_inline_load(self->values, 8) & masks[spec->layout]) | spec->implicit;
        self->values += spec->layout;
        self->next = spec + 1;
    } else if (spec == self->end) {
        return false;
    } else if (!WHET_FAST(whet_inline_end_run(self, &number, &data))) {
        WHET_RETURN_ITEM(WHET_ATTRIBUTE_MEMBERS, attribute,
                         whet_general_entries_next_attribute(self, item));
    }
    attribute->number = number;
    attribute->data = data;
    attribute->name = spec->name;
    attribute->form = spec->form;
    attribute->kind = spec->kind;
    return true;
}

WHET_INLINE bool whet_dwarf_entries_check(const whet_dwarf_entries *it, whet_error *err)
{
    WHET_SELF(const struct whet_inline_entries, it);
    return WHET_LIKELY(!self->failed) || whet_general_entries_check(self, err);
}

#ifdef __cplusplus
}
#endif

#endif
