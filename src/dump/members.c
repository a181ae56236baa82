/* SPDX-License-Identifier: MIT
 * Takes a .dwp package apart into its members, which are the .dwo files that it was made from
 * (DWARF 5, section 7.3.5.3). */
#include <inttypes.h>
#include <stdio.h>

#include "dump/printer.h"

/* For each DW_SECT_ number, the section's name in an index of version 2 and of version 5. All
 * members share the strings, which have no number and take place 0 here. */
static const char *const section_names[][2] = {
    [0] = {".debug_str.dwo", ".debug_str.dwo"},
    [1] = {".debug_info.dwo", ".debug_info.dwo"},
    [3] = {".debug_abbrev.dwo", ".debug_abbrev.dwo"},
    [4] = {".debug_line.dwo", ".debug_line.dwo"},
    [5] = {".debug_loc.dwo", ".debug_loclists.dwo"},
    [6] = {".debug_str_offsets.dwo", ".debug_str_offsets.dwo"},
    [8] = {NULL, ".debug_rnglists.dwo"},
};

/* Fills in the bytes of those `parts` that have a name. */
static bool cut_sections(const struct dwarf_package *package, uint32_t number, const char *label,
                         whet_dwarf_section *parts, whet_error *err)
{
    struct elf *elf = package->elf;
    for (uint32_t column = 0; column < package->column_count; column++) {
        struct dwarf_package_cell cell = dwarf_package_cell(package, number, column);
        uint32_t id = cell.section;
        if (id == 0 || id >= COUNT_OF(section_names) || !*parts[id].name)
            continue;
        whet_bytes whole;
        if (!elf_section_data(elf, elf_find_section(elf, parts[id].name), &whole, err))
            return false;
        struct cursor c = cursor_open_at(whole, cell.offset, elf->swap);
        parts[id].bytes = cursor_take(&c, cell.size);
        if (c.failed)
            return error_set(err, WHET_MALFORMED, "%s: its part of %s runs past the section", label,
                             parts[id].name);
    }
    return elf_section_data(elf, elf_find_section(elf, parts[0].name), &parts[0].bytes, err);
}

whet_dwarf *member_open(const struct dwarf_package *package, uint32_t number,
                        char label[MEMBER_LABEL_SIZE], whet_error *err)
{
    snprintf(label, MEMBER_LABEL_SIZE, "%s, member %" PRIu32, package->elf->path, number);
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
