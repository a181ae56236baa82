/* SPDX-License-Identifier: MIT
 * .debug_pubnames and .debug_pubtypes (DWARF 4, 6.1.1), and GNU's variants with a byte of flags. */
#include "dwarf/api/handle.h"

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
