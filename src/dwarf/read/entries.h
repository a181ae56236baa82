/* SPDX-License-Identifier: MIT
 * Iterates the entries of a unit in stored order (DWARF 5, section 7.5.2).
 *
 * Open with dwarf_entries_open(). After dwarf_entries_next(), either read each attribute in turn or
 * skip them all. Everything is inline, so that an iterator on the stack lives in registers. */
#pragma once

#include "dwarf/read/abbrev.h"

struct dwarf_entries {
    struct cursor cursor;
    const struct dwarf_sections *sections;
    const struct dwarf_unit_header *header;
    const struct dwarf_abbrevs *abbrevs;
    const char *problem; /* Why the cursor failed; NULL if a plain read failed. */
};

struct dwarf_entry {
    const struct dwarf_abbrev *abbrev; /* NULL for the null entry that ends a list of children. */
    const uint8_t *values;
};

static ALWAYS_INLINE uint64_t dwarf_entries_offset(const struct dwarf_entries *it)
{
    return dwarf_offset(it->sections, DWARF_INFO, it->cursor.pos);
}

static ALWAYS_INLINE void dwarf_entries_fail(struct dwarf_entries *it, const char *problem)
{
    if (!it->cursor.failed)
        it->problem = problem;
    cursor_fail(&it->cursor);
}

static ALWAYS_INLINE bool dwarf_entries_check(const struct dwarf_entries *it, whet_error *err)
{
    return !it->cursor.failed ||
           dwarf_malformed(err, it->sections, DWARF_INFO, dwarf_entries_offset(it),
                           it->problem ? it->problem : "entry is cut short or has a bad value");
}

/* False at the end of the unit, and after a failure. */
static ALWAYS_INLINE bool dwarf_entries_next(struct dwarf_entries *it, struct dwarf_entry *entry)
{
    if (unlikely(it->cursor.pos == it->cursor.end))
        return false;
    uint64_t code = cursor_uleb(&it->cursor);
    entry->abbrev = NULL;
    entry->values = it->cursor.pos;
    if (code == 0)
        return !it->cursor.failed;
    entry->abbrev = dwarf_abbrevs_find(it->abbrevs, code);
    if (unlikely(!entry->abbrev))
        dwarf_entries_fail(it, "entry has an unknown abbreviation code");
    return entry->abbrev != NULL;
}

static ALWAYS_INLINE const struct dwarf_attribute *
dwarf_entries_attribute(const struct dwarf_entries *it, struct dwarf_entry entry, unsigned index)
{
    return &it->abbrevs->attributes.data[entry.abbrev->first_attribute + index];
}

/* Reads the entry's attribute `index`, which must be the next unread one, and sets `*name`. */
static ALWAYS_INLINE struct dwarf_value dwarf_entries_read(struct dwarf_entries *it,
                                                           struct dwarf_entry entry, unsigned index,
                                                           uint32_t *name)
{
    const struct dwarf_attribute *attribute = dwarf_entries_attribute(it, entry, index);
    *name = attribute->name;
    return dwarf_form_read(&it->cursor, attribute, it->header->encoding);
}

/* Reads all of the entry's attributes, and returns the one named `wanted`, or DWARF_ABSENT. */
static ALWAYS_INLINE struct dwarf_value
dwarf_entries_read_one(struct dwarf_entries *it, struct dwarf_entry entry, uint32_t wanted)
{
    struct dwarf_value found = {0};
    for (unsigned i = 0; i < entry.abbrev->attribute_count; i++) {
        uint32_t name;
        struct dwarf_value value = dwarf_entries_read(it, entry, i, &name);
        if (name == wanted)
            found = value;
    }
    return found;
}

static ALWAYS_INLINE void dwarf_entries_skip_values(struct dwarf_entries *it,
                                                    struct dwarf_entry entry)
{
    struct cursor *c = &it->cursor;
    cursor_take(c, entry.abbrev->run.size);
    for (unsigned i = entry.abbrev->run.count; i < entry.abbrev->attribute_count;) {
        const struct dwarf_attribute *attribute = dwarf_entries_attribute(it, entry, i);
        if (attribute->layout == DWARF_LAYOUT_BLOCK)
            cursor_take(c, cursor_uleb(c));
        else if (attribute->layout == DWARF_LAYOUT_STRING)
            cursor_string(c);
        else
            dwarf_form_read(c, attribute, it->header->encoding);
        cursor_take(c, attribute->run.size);
        i += 1u + attribute->run.count;
    }
}

/* The entry's DW_AT_sibling, which must exist. The cursor must be just past the entry's values. */
static ALWAYS_INLINE uint64_t dwarf_entries_sibling(struct dwarf_entries *it,
                                                    struct dwarf_entry entry)
{
    struct dwarf_entries reread = *it;
    unsigned size = entry.abbrev->sibling_size;
    if (likely(size)) {
        reread.cursor.pos -= size;
        return cursor_uint(&reread.cursor, size);
    }
    reread.cursor.pos = entry.values;
    for (unsigned i = 0;; i++) {
        uint32_t name;
        struct dwarf_value value = dwarf_entries_read(&reread, entry, i, &name);
        if (name == DW_AT_sibling && value.kind == WHET_DWARF_UNIT_REFERENCE)
            return value.number;
    }
}

static ALWAYS_INLINE void dwarf_entries_jump_to_sibling(struct dwarf_entries *it,
                                                        struct dwarf_entry entry)
{
    if (unlikely(it->cursor.failed))
        return;
    uint64_t here = dwarf_entries_offset(it) - it->header->offset;
    uint64_t distance = dwarf_entries_sibling(it, entry) - here;
    if (likely(distance <= cursor_left(&it->cursor)))
        it->cursor.pos += distance;
    else
        dwarf_entries_fail(it, "entry's sibling does not follow it in the unit");
}

/* Skips the descendants of an entry that has children. The cursor must be just past its values. */
static ALWAYS_INLINE void dwarf_entries_skip_children(struct dwarf_entries *it,
                                                      struct dwarf_entry entry)
{
    size_t depth = 0;
    do {
        if (!entry.abbrev) {
            depth--;
            continue;
        }
        if (depth > 0)
            dwarf_entries_skip_values(it, entry);
        if (entry.abbrev->has_children && entry.abbrev->has_sibling)
            dwarf_entries_jump_to_sibling(it, entry);
        else
            depth += entry.abbrev->has_children;
    } while (depth > 0 && dwarf_entries_next(it, &entry));
}
