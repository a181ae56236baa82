/* SPDX-License-Identifier: MIT
 * The public iterator over entries. It tracks depth, and skips attributes that are not read. */
#include "dwarf/api/handle.h"

struct walk {
    struct dwarf_entries entries;
    struct dwarf_entry current;
    const struct dwarf_attribute *next, *end; /* The current entry's unread attributes. */
    int64_t depth;                            /* Of the entry that follows. */
};

/* Member by member, so that the iterator can live in registers. */
EXPORT_INLINE void whet_dwarf_entries_open(whet_dwarf_entries *it, const whet_dwarf_unit *unit,
                                           uint64_t offset)
{
    struct dwarf_entries entries =
        dwarf_entries_open(&unit->unit, offset ? offset : unit->unit.header.root_offset);
    struct walk *walk = PRIVATE(struct walk, it);
    cursor_assign(&walk->entries.cursor, entries.cursor);
    walk->entries.sections = entries.sections;
    walk->entries.header = entries.header;
    walk->entries.abbrevs = entries.abbrevs;
    walk->entries.problem = entries.problem;
    walk->current.abbrev = NULL;
    walk->current.values = NULL;
    walk->next = walk->end = NULL;
    walk->depth = 0;
}

static ALWAYS_INLINE void skip_attributes(struct walk *walk)
{
    if (likely(walk->next == walk->end) || !walk->current.abbrev)
        return;
    walk->entries.cursor.pos = walk->current.values;
    dwarf_entries_skip_values(&walk->entries, walk->current);
    walk->next = walk->end;
}

/* Moves to the next entry. The current entry's attributes must have been read or skipped. */
static ALWAYS_INLINE bool step(struct walk *walk, whet_dwarf_entry *entry)
{
    uint64_t offset = dwarf_entries_offset(&walk->entries);
    if (!dwarf_entries_next(&walk->entries, &walk->current))
        return false;
    const struct dwarf_abbrev *abbrev = walk->current.abbrev;
    if (!abbrev) {
        *entry = (whet_dwarf_entry){.offset = offset, .depth = walk->depth--};
        return true;
    }
    *entry = (whet_dwarf_entry){.offset = offset,
                                .code = abbrev->code,
                                .depth = walk->depth,
                                .tag = abbrev->tag,
                                .has_children = abbrev->has_children};
    walk->depth += abbrev->has_children;
    walk->next = dwarf_entries_attribute(&walk->entries, walk->current, 0);
    walk->end = walk->next + abbrev->attribute_count;
    return true;
}

EXPORT_INLINE bool whet_dwarf_entries_next_raw(whet_dwarf_entries *it, whet_dwarf_entry *entry)
{
    struct walk *walk = PRIVATE(struct walk, it);
    skip_attributes(walk);
    return step(walk, entry);
}

EXPORT_INLINE bool whet_dwarf_entries_next(whet_dwarf_entries *it, whet_dwarf_entry *entry)
{
    struct walk *walk = PRIVATE(struct walk, it);
    skip_attributes(walk);
    while (step(walk, entry))
        if (walk->current.abbrev)
            return true;
    return false;
}

/* Skips every entry that is deeper than `depth`, using DW_AT_sibling where there is one. */
static __attribute__((noinline)) struct walk ascend(struct walk walk, int64_t depth)
{
    for (whet_dwarf_entry entry; walk.depth > depth;) {
        if (walk.current.abbrev && walk.current.abbrev->has_children) {
            dwarf_entries_skip_children(&walk.entries, walk.current);
            walk.current.abbrev = NULL;
            walk.depth--;
        } else if (step(&walk, &entry)) {
            skip_attributes(&walk);
        } else {
            break;
        }
    }
    return walk;
}

EXPORT_INLINE bool whet_dwarf_entries_next_child(whet_dwarf_entries *it,
                                                 const whet_dwarf_entry *parent,
                                                 whet_dwarf_entry *child)
{
    struct walk *walk = PRIVATE(struct walk, it);
    if (!parent->has_children || walk->depth <= parent->depth)
        return false;
    skip_attributes(walk);
    if (unlikely(walk->depth > parent->depth + 1))
        *walk = ascend(*walk, parent->depth + 1);
    return step(walk, child) && walk->current.abbrev;
}

EXPORT_INLINE bool whet_dwarf_entries_next_attribute(whet_dwarf_entries *it,
                                                     whet_dwarf_attribute *attribute)
{
    struct walk *walk = PRIVATE(struct walk, it);
    if (walk->next == walk->end)
        return false;
    const struct dwarf_attribute *spec = walk->next++;
    struct cursor *c = &walk->entries.cursor;
    uint64_t number;
    /* Every member is named, because GCC would otherwise clear the whole struct first. */
    *attribute = (whet_dwarf_attribute){
        .number = 0, .data = NULL, .name = spec->name, .form = spec->form, .kind = spec->kind};
    if (likely(dwarf_form_read_fixed(c, spec, &number))) {
        attribute->number = number;
        return true;
    }
    struct dwarf_value value =
        dwarf_form_read_variable(c, spec, walk->entries.header->encoding, &attribute->form);
    attribute->number = value.number;
    attribute->data = value.data;
    attribute->kind = (uint8_t)value.kind;
    if (likely(!c->failed))
        return true;
    walk->next = walk->end;
    return false;
}

EXPORT_INLINE bool whet_dwarf_entries_check(const whet_dwarf_entries *it, whet_error *err)
{
    return dwarf_entries_check(&PRIVATE(const struct walk, it)->entries, err);
}
