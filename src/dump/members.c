/* SPDX-License-Identifier: MIT
 * Cuts each member's part out of a package's sections (DWARF 5, section 7.3.5.3). */
#include "dump/members.h"

#include "base/sort.h"

/* For each DW_SECT_ number, the section in an index of version 2 and in one of version 5. Strings
 * are shared, so they have no number, and stand in place 0. */
static const char *const section_names[][2] = {
    [0] = {".debug_str.dwo", ".debug_str.dwo"},
    [1] = {".debug_info.dwo", ".debug_info.dwo"},
    [3] = {".debug_abbrev.dwo", ".debug_abbrev.dwo"},
    [4] = {".debug_line.dwo", ".debug_line.dwo"},
    [5] = {".debug_loc.dwo", ".debug_loclists.dwo"},
    [6] = {".debug_str_offsets.dwo", ".debug_str_offsets.dwo"},
    [8] = {NULL, ".debug_rnglists.dwo"},
};

bool dwarf_members_load(struct dwarf_members *members, const char *path, whet_error *err)
{
    struct dwarf_package *package = &members->package;
    struct dwarf_damage ignored = {0}; /* It is met again when a member is opened. */
    if (!dwarf_package_open(package, path, NULL, &ignored, err))
        return false;
    struct cursor ids = cursor_open(package->ids, package->sections.swap);
    struct cursor rows = cursor_open(package->rows, package->sections.swap);
    while (cursor_left(&rows)) {
        struct dwarf_member member = {.id = cursor_u64(&ids), .number = cursor_u32(&rows)};
        if (member.number && !vec_push(&members->by_id, err, member))
            return false;
    }
    return sort_by_key(members->by_id.data, members->by_id.count, sizeof(struct dwarf_member), err);
}

uint32_t dwarf_members_find(const struct dwarf_members *members, uint64_t id)
{
    const struct dwarf_member *all = members->by_id.data;
    size_t after = sort_count_up_to(all, members->by_id.count, sizeof *all, id);
    return after && all[after - 1].id == id ? all[after - 1].number : 0;
}

/* Fills in the bytes of those `parts` that have a name. */
static bool cut_sections(const struct dwarf_package *package, uint32_t number, const char *label,
                         whet_dwarf_section *parts, whet_error *err)
{
    struct elf *elf = package->elf;
    uint64_t row = 4 * (uint64_t)package->column_count * (number - 1);
    struct cursor columns = cursor_open(package->columns, elf->swap);
    struct cursor offsets = cursor_open_at(package->offsets, row, elf->swap);
    struct cursor sizes = cursor_open_at(package->sizes, row, elf->swap);
    while (cursor_left(&columns)) {
        uint32_t id = cursor_u32(&columns), offset = cursor_u32(&offsets),
                 size = cursor_u32(&sizes);
        if (id == 0 || id >= COUNT_OF(section_names) || !*parts[id].name)
            continue;
        whet_bytes whole;
        if (!elf_section_data(elf, elf_find_section(elf, parts[id].name), &whole, err))
            return false;
        struct cursor c = cursor_open_at(whole, offset, elf->swap);
        parts[id].bytes = cursor_take(&c, size);
        if (c.failed)
            return error_set(err, WHET_MALFORMED, "%s: its part of %s runs past the section", label,
                             parts[id].name);
    }
    return elf_section_data(elf, elf_find_section(elf, parts[0].name), &parts[0].bytes, err);
}

whet_dwarf *dwarf_members_open(const struct dwarf_members *members, uint32_t number,
                               const char *label, whet_error *err)
{
    const struct dwarf_package *package = &members->package;
    if (number > package->unit_count) {
        error_format(err, WHET_MALFORMED, "%s: .debug_cu_index has no such row", label);
        return NULL;
    }
    whet_dwarf_section parts[COUNT_OF(section_names)];
    for (size_t id = 0; id < COUNT_OF(parts); id++) {
        const char *name = section_names[id][package->version == 5];
        parts[id] = (whet_dwarf_section){.name = name ? name : ""};
    }
    if (!cut_sections(package, number, label, parts, err))
        return NULL;
    return whet_dwarf_open_sections(label, parts, COUNT_OF(parts), package->elf->is_64 ? 8 : 4,
                                    order_flip(package->elf->swap), err);
}

void dwarf_members_free(struct dwarf_members *members)
{
    dwarf_package_close(&members->package);
    vec_free(&members->by_id);
}
