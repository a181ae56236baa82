/* SPDX-License-Identifier: MIT
 * The general functions of the public iterator over entries. It tracks depth, and skips attributes
 * that are not read. */
#include "whet/dwarf/inline/entries.h"

#include "dwarf/api/handle.h"

static ALWAYS_INLINE struct dwarf_entries resume(const struct whet_inline_entries *self)
{
    const struct dwarf_unit *unit = &self->unit->unit;
    return (struct dwarf_entries){
        .cursor = {.pos = self->pos,
                   .end = self->failed ? self->pos : self->section + unit->header.end_offset,
                   .swap = unit->sections->swap,
                   .failed = self->failed},
        .sections = unit->sections,
        .header = &unit->header,
        .abbrevs = unit->abbrevs,
        .problem = self->problem};
}

/* `run`, if it is not NULL, starts at the cursor, with the attribute `self->next`. */
static ALWAYS_INLINE void suspend(struct whet_inline_entries *self, const struct dwarf_entries *it,
                                  const struct whet_inline_run *run)
{
    self->pos = it->cursor.pos;
    self->limit = fast_path_limit(&it->cursor, 8);
    self->problem = it->problem;
    self->failed = it->cursor.failed;
    if (unlikely(self->failed))
        self->next = self->end;
    self->run_end = self->next;
    if (run && self->pos < self->limit)
        whet_inline_start_run(self, self->pos, self->next, run);
}

void whet_dwarf_entries_open(whet_dwarf_entries *it, const whet_dwarf_unit *unit, uint64_t offset)
{
    struct whet_inline_entries *self = PRIVATE(struct whet_inline_entries, it);
    struct dwarf_entries entries =
        dwarf_entries_open(&unit->unit, offset ? offset : unit->unit.header.root_offset);
    self->next = self->end = NULL;
    self->values = self->entry = NULL;
    self->depth = 0;
    self->table = unit->known.table;
    self->section = unit->sections.data[DWARF_INFO].data;
    self->unit = unit;
    suspend(self, &entries, NULL);
}

/* Moves the cursor past the current entry, which the iterator has only as a position. */
static ALWAYS_INLINE struct dwarf_entry pass_current(struct whet_inline_entries *self,
                                                     struct dwarf_entries *it, bool is_wanted)
{
    struct dwarf_entry current = {0};
    bool is_passed = self->run_end == self->end;
    self->next = self->end;
    if ((is_passed && !is_wanted) || !self->entry || self->failed)
        return current;
    it->cursor.pos = self->entry;
    dwarf_entries_next(it, &current);
    if (is_passed)
        it->cursor.pos = self->pos;
    else if (current.abbrev)
        dwarf_entries_skip_values(it, current);
    return current;
}

/* Moves to the next entry. The cursor must be past the current one. */
static ALWAYS_INLINE bool step(struct whet_inline_entries *self, struct dwarf_entries *it,
                               struct dwarf_entry *current, whet_dwarf_entry *entry)
{
    const uint8_t *start = it->cursor.pos;
    uint64_t offset = dwarf_entries_offset(it);
    if (!dwarf_entries_next(it, current))
        return false;
    self->entry = start;
    const struct dwarf_abbrev *abbrev = current->abbrev;
    if (!abbrev) {
        *entry = (whet_dwarf_entry){.offset = offset, .depth = self->depth--};
        return true;
    }
    *entry = (whet_dwarf_entry){.offset = offset,
                                .code = abbrev->code,
                                .depth = self->depth,
                                .tag = abbrev->tag,
                                .has_children = abbrev->has_children};
    self->depth += abbrev->has_children;
    return true;
}

/* Ends a move. `found` is NULL unless the move reached an entry that has attributes to offer. */
static ALWAYS_INLINE void arrive(struct whet_inline_entries *self, const struct dwarf_entries *it,
                                 const struct dwarf_abbrev *found)
{
    if (found) {
        self->next = self->table.specs + found->first_attribute;
        self->end = self->next + found->attribute_count;
    }
    suspend(self, it, found ? &found->run : NULL);
}

bool whet_general_entries_next(struct whet_inline_entries *self, bool skips_nulls,
                               whet_dwarf_entry *entry)
{
    struct dwarf_entries it = resume(self);
    struct dwarf_entry current = pass_current(self, &it, false);
    bool found;
    do
        found = step(self, &it, &current, entry);
    while (found && skips_nulls && !current.abbrev);
    arrive(self, &it, found ? current.abbrev : NULL);
    return found;
}

/* First skips every entry that is deeper than `depth`, using DW_AT_sibling where there is one. */
bool whet_general_entries_next_child(struct whet_inline_entries *self, int64_t depth,
                                     whet_dwarf_entry *child)
{
    struct dwarf_entries it = resume(self);
    struct dwarf_entry current = pass_current(self, &it, self->depth > depth);
    while (self->depth > depth) {
        if (current.abbrev && current.abbrev->has_children) {
            dwarf_entries_skip_children(&it, current);
            current.abbrev = NULL;
            self->entry = NULL;
            self->depth--;
        } else if (!step(self, &it, &current, child)) {
            break;
        } else if (current.abbrev) {
            dwarf_entries_skip_values(&it, current);
        }
    }
    bool found = step(self, &it, &current, child) && current.abbrev;
    arrive(self, &it, found ? current.abbrev : NULL);
    return found;
}

bool whet_general_entries_next_attribute(struct whet_inline_entries *self,
                                         whet_dwarf_attribute *attribute)
{
    struct dwarf_entries it = resume(self);
    if (self->next != self->run_end)
        it.cursor.pos = self->values;
    const struct dwarf_attribute *spec = self->next++;
    struct dwarf_value value = {.number = 0, .data = NULL, .kind = spec->kind};
    attribute->form = spec->form;
    if (spec->layout == DWARF_LAYOUT_STRING) {
        whet_bytes string = cursor_string(&it.cursor);
        value.number = string.size;
        value.data = string.data;
    } else if (!dwarf_form_read_fixed(&it.cursor, spec, &value.number)) {
        value = dwarf_form_read_variable(&it.cursor, spec, it.header->encoding, &attribute->form);
    }
    attribute->number = value.number;
    attribute->data = value.data;
    attribute->name = spec->name;
    attribute->kind = (uint8_t)value.kind;
    suspend(self, &it, spec->layout > WHET_LAYOUT_WORD ? &spec->run : NULL);
    return !self->failed;
}

bool whet_general_entries_check(const struct whet_inline_entries *self, whet_error *err)
{
    struct dwarf_entries it = resume(self);
    return dwarf_entries_check(&it, err);
}
