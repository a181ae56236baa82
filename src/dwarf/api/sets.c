/* SPDX-License-Identifier: MIT
 * The public iterators over a unit's set in .debug_aranges, or among the public names. */
#include "dwarf/api/handle.h"
#include "dwarf/read/ranges.h"
#include "whet/dwarf/inline/lists.h"

struct aranges {
    struct whet_inline_set fast;
    const uint8_t *end;
    uint8_t address_size;
    bool swap;
};

bool whet_dwarf_aranges_open(whet_dwarf_aranges *it, const whet_dwarf *dwarf, uint64_t offset,
                             whet_error *err)
{
    struct dwarf_arange_set set;
    bool read = dwarf_arange_set_open(&dwarf->sections, offset, &set, err);
    it->unit_offset = set.unit_offset;
    it->end_offset = set.next_offset;
    struct cursor c = read ? cursor_clone(&set.tuples) : cursor_open((whet_bytes){0}, false);
    *PRIVATE(struct aranges, it) = (struct aranges){
        .fast = {.pos = c.pos, .limit = set.address_size == 8 ? fast_path_limit(&c, 0) : c.pos},
        .end = c.end,
        .address_size = set.address_size,
        .swap = c.swap};
    return read;
}

bool whet_general_aranges_next(whet_dwarf_aranges *it, whet_dwarf_range *range)
{
    struct aranges *self = PRIVATE(struct aranges, it);
    struct dwarf_arange_set set = {
        .tuples = {.pos = self->fast.pos, .end = self->end, .swap = self->swap},
        .address_size = self->address_size};
    whet_dwarf_range next; /* So that the caller's range is left alone at the end. */
    bool found = dwarf_arange_set_next(&set, &next);
    if (found)
        *range = next;
    self->fast.pos = set.tuples.pos;
    return found;
}

/* .debug_pubnames or .debug_pubtypes (DWARF 4, 6.1.1), or GNU's variants with a byte of flags. */
struct names {
    struct whet_inline_set fast;
    const uint8_t *end;
    const whet_dwarf *dwarf;
    whet_dwarf_section_id section;
    uint8_t offset_size;
    bool has_flags, failed;
};

static ALWAYS_INLINE void suspend(struct names *self, const struct cursor *c)
{
    self->fast.pos = c->pos;
    self->fast.limit = self->offset_size == 4 && !self->has_flags ? fast_path_limit(c, 0) : c->pos;
    self->end = c->end;
    self->failed = c->failed;
}

static bool check_names(const struct names *self, const char *cause, whet_error *err)
{
    if (likely(!self->failed))
        return true;
    whet_dwarf_section section = whet_dwarf_get_section(self->dwarf, self->section);
    size_t offset = section.bytes.data ? (size_t)(self->fast.pos - section.bytes.data) : 0;
    return dwarf_fail_in(err, WHET_MALFORMED, self->dwarf->path, section.name, offset, cause);
}

bool whet_dwarf_pubnames_open(whet_dwarf_pubnames *it, const whet_dwarf *dwarf,
                              whet_dwarf_section_id section, uint64_t offset, whet_error *err)
{
    struct names *self = PRIVATE(struct names, it);
    whet_bytes bytes = whet_dwarf_get_section(dwarf, section).bytes;
    uint8_t offset_size;
    struct cursor c = dwarf_contribution_open(bytes, offset, dwarf->sections.swap, &offset_size);
    *self = (struct names){.dwarf = dwarf,
                           .section = section,
                           .offset_size = offset_size,
                           .has_flags = section == WHET_DEBUG_GNU_PUBNAMES ||
                                        section == WHET_DEBUG_GNU_PUBTYPES};
    it->end_offset = c.failed ? UINT64_MAX : (uint64_t)(c.end - bytes.data);
    if (cursor_u16(&c) != 2)
        cursor_fail(&c);
    it->unit_offset = cursor_uint(&c, offset_size);
    it->unit_size = cursor_uint(&c, offset_size);
    suspend(self, &c);
    return check_names(self, "bad header", err);
}

bool whet_general_pubnames_next(whet_dwarf_pubnames *it, whet_dwarf_pubname *name)
{
    struct names *self = PRIVATE(struct names, it);
    struct cursor c = {.pos = self->fast.pos, .end = self->end, .swap = self->dwarf->sections.swap};
    if (c.pos == c.end)
        return false;
    name->offset = self->offset_size == 4 ? cursor_u32(&c) : cursor_u64(&c);
    if (name->offset) {
        name->gnu_flags = self->has_flags ? cursor_u8(&c) : 0;
        name->name = cursor_string(&c);
    } else {
        c.end = c.pos;
    }
    suspend(self, &c);
    return name->offset && !c.failed;
}

bool whet_dwarf_pubnames_check(const whet_dwarf_pubnames *it, whet_error *err)
{
    return check_names(PRIVATE(const struct names, it), "a name is cut short", err);
}
