/* SPDX-License-Identifier: MIT
 * Opens a whet_dwarf: finds its sections, and notes where its units and types are. */
#include "dwarf/api/handle.h"
#include "elf/elf.h"

#define WITH_DWO(name) {name, name ".dwo"}

/* Each section's name, and its name in a .dwo file. */
static const char *const names[DWARF_PUBLIC_SECTION_COUNT][2] = {
    [WHET_DEBUG_INFO] = WITH_DWO(".debug_info"),
    [WHET_DEBUG_TYPES] = WITH_DWO(".debug_types"),
    [WHET_DEBUG_ABBREV] = WITH_DWO(".debug_abbrev"),
    [WHET_DEBUG_STR] = WITH_DWO(".debug_str"),
    [WHET_DEBUG_STR_OFFSETS] = WITH_DWO(".debug_str_offsets"),
    [WHET_DEBUG_ADDR] = {".debug_addr"},
    [WHET_DEBUG_LINE] = WITH_DWO(".debug_line"),
    [WHET_DEBUG_LINE_STR] = {".debug_line_str"},
    [WHET_DEBUG_RANGES] = {".debug_ranges"},
    [WHET_DEBUG_RNGLISTS] = WITH_DWO(".debug_rnglists"),
    [WHET_DEBUG_LOC] = WITH_DWO(".debug_loc"),
    [WHET_DEBUG_LOCLISTS] = WITH_DWO(".debug_loclists"),
    [WHET_DEBUG_ARANGES] = {".debug_aranges"},
    [WHET_DEBUG_PUBNAMES] = {".debug_pubnames"},
    [WHET_DEBUG_PUBTYPES] = {".debug_pubtypes"},
    [WHET_DEBUG_GNU_PUBNAMES] = {".debug_gnu_pubnames"},
    [WHET_DEBUG_GNU_PUBTYPES] = {".debug_gnu_pubtypes"},
    [WHET_DEBUG_FRAME] = {".debug_frame"},
    [WHET_EH_FRAME] = {".eh_frame"},
};

static const whet_dwarf_section *find_named(const whet_dwarf_section *sections, size_t count,
                                            const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(sections[i].name, name) == 0)
            return &sections[i];
    return NULL;
}

static whet_dwarf *create(const char *path, unsigned address_size, bool swap, bool is_dwo,
                          whet_error *err)
{
    size_t size = strlen(path) + 1;
    whet_dwarf *dwarf = heap_allocate(1, sizeof *dwarf + size, err);
    if (!dwarf)
        return NULL;
    dwarf->sections =
        (struct dwarf_sections){.path = memcpy(dwarf->path, path, size), .swap = swap};
    dwarf->address_size = (uint8_t)address_size;
    dwarf->is_dwo = is_dwo;
    for (size_t id = 0; id < COUNT_OF(names); id++)
        dwarf->by_id[id].name = names[id][is_dwo && names[id][1]];
    return dwarf;
}

struct dwarf_sections dwarf_sections_for(const whet_dwarf *dwarf, whet_dwarf_section_id id)
{
    struct dwarf_sections sections = dwarf->sections;
    sections.is_types = id == WHET_DEBUG_TYPES;
    sections.data[DWARF_INFO] = dwarf->by_id[id].bytes;
    return sections;
}

/* Skips damaged units. Their errors are reported when a caller reads them. */
static bool index_units(whet_dwarf *dwarf, whet_dwarf_section_id id, whet_error *err)
{
    struct dwarf_sections sections = dwarf_sections_for(dwarf, id);
    struct dwarf_unit_header header = {0};
    while (header.end_offset < sections.data[DWARF_INFO].size) {
        whet_error ignored;
        if (!dwarf_unit_header_read(&sections, header.end_offset, &header, &ignored)) {
            if (header.end_offset == 0)
                break;
            continue;
        }
        struct dwarf_unit_span span = {.offset = header.offset, .end_offset = header.end_offset};
        if (id == WHET_DEBUG_INFO && !vec_push(&dwarf->units, err, span))
            return false;
        whet_dwarf_reference type = {
            .section = id, .unit_offset = span.offset, .offset = span.offset + header.type_offset};
        bool has_type = header.type_offset && header.type_offset < span.end_offset - span.offset;
        if (has_type && !vec_push(&dwarf->types, err, (struct dwarf_type_place){header.id, type}))
            return false;
    }
    return true;
}

/* Closes `dwarf` on failure. */
static whet_dwarf *finish_open(whet_dwarf *dwarf, whet_error *err)
{
    for (enum dwarf_section section = 0; section < DWARF_SECTION_COUNT; section++)
        for (size_t id = 0; id < COUNT_OF(names); id++)
            if (strcmp(names[id][0], dwarf_section_name(section)) == 0)
                dwarf->sections.data[section] = dwarf->by_id[id].bytes;
    if (index_units(dwarf, WHET_DEBUG_INFO, err) && index_units(dwarf, WHET_DEBUG_TYPES, err) &&
        sort_by_key(dwarf->types.data, dwarf->types.count, sizeof *dwarf->types.data, err))
        return dwarf;
    whet_dwarf_close(dwarf);
    return NULL;
}

whet_dwarf *whet_dwarf_open_sections(const char *label, const whet_dwarf_section *sections,
                                     size_t count, unsigned address_size, bool big_endian,
                                     whet_error *err)
{
    if (!dwarf_is_address_size(address_size)) {
        error_format(err, WHET_UNSUPPORTED, "%s: an address is not 2, 4 or 8 bytes", label);
        return NULL;
    }
    bool is_dwo = !find_named(sections, count, names[WHET_DEBUG_INFO][0]) &&
                  find_named(sections, count, names[WHET_DEBUG_INFO][1]);
    whet_dwarf *dwarf = create(label, address_size, order_flip(big_endian), is_dwo, err);
    if (!dwarf)
        return NULL;
    for (whet_dwarf_section *own = dwarf->by_id; own < dwarf->by_id + COUNT_OF(names); own++) {
        const whet_dwarf_section *given = find_named(sections, count, own->name);
        if (given && given->bytes.size)
            *own = (whet_dwarf_section){
                .name = own->name, .bytes = given->bytes, .address = given->address};
    }
    return finish_open(dwarf, err);
}

/* In an object file, each type unit may have a section to itself. This appends the other sections
 * of the same name to `first`, as a linker would. */
static bool join_units(whet_dwarf *dwarf, size_t id, const struct elf_section *first,
                       whet_error *err)
{
    struct elf *elf = dwarf->elf;
    whet_dwarf_section *own = &dwarf->by_id[id];
    byte_buffer *joined = &dwarf->joined[id];
    for (const struct elf_section *s = elf->sections; s < elf->sections + elf->section_count; s++) {
        whet_bytes more;
        if (s == first || !elf_section_is_named(s, own->name))
            continue;
        if ((joined->count == 0 && !buffer_append(joined, own->bytes.data, own->bytes.size, err)) ||
            !elf_section_data(elf, s, &more, err) ||
            !buffer_append(joined, more.data, more.size, err))
            return false;
        if (joined->count / 1024 > elf->image.size)
            return error_set(err, WHET_OVER_LIMIT, "%s: %s is over 1024 times the size of the file",
                             elf->path, own->name);
        own->bytes = (whet_bytes){joined->data, joined->count};
    }
    return true;
}

static bool load_sections(whet_dwarf *dwarf, whet_error *err)
{
    if (elf_find_section(dwarf->elf, ".debug_cu_index"))
        return error_set(err, WHET_UNSUPPORTED,
                         "%s: is a package; open the .dwo files that it was made from",
                         dwarf->path);
    for (size_t id = 0; id < COUNT_OF(names); id++) {
        const struct elf_section *section = elf_find_section(dwarf->elf, dwarf->by_id[id].name);
        if (!section)
            continue;
        dwarf->by_id[id].address = section->address;
        if (!elf_section_data(dwarf->elf, section, &dwarf->by_id[id].bytes, err) ||
            (id < COUNT_OF(dwarf->joined) && !join_units(dwarf, id, section, err)))
            return false;
    }
    return true;
}

static whet_dwarf *open_file(const char *path, bool prefers_dwo, whet_error *err)
{
    struct elf *elf = elf_open(path, err);
    if (!elf)
        return NULL;
    bool is_dwo = (prefers_dwo || !elf_find_section(elf, names[WHET_DEBUG_INFO][0])) &&
                  elf_find_section(elf, names[WHET_DEBUG_INFO][1]);
    whet_dwarf *dwarf = create(path, elf->is_64 ? 8 : 4, elf->swap, is_dwo, err);
    if (!dwarf) {
        elf_close(elf);
        return NULL;
    }
    dwarf->elf = elf;
    if (load_sections(dwarf, err))
        return finish_open(dwarf, err);
    whet_dwarf_close(dwarf);
    return NULL;
}

whet_dwarf *whet_dwarf_open(const char *path, whet_error *err)
{
    return open_file(path, false, err);
}

whet_dwarf *whet_dwarf_open_dwo(const char *path, whet_error *err)
{
    return open_file(path, true, err);
}

whet_dwarf_section whet_dwarf_get_section(const whet_dwarf *dwarf, whet_dwarf_section_id id)
{
    return (size_t)id < COUNT_OF(names) ? dwarf->by_id[id] : (whet_dwarf_section){.name = ""};
}

whet_cfi_section whet_dwarf_get_cfi(const whet_dwarf *dwarf, whet_dwarf_section_id id)
{
    whet_dwarf_section section = whet_dwarf_get_section(dwarf, id);
    return (whet_cfi_section){
        .file = dwarf->path,
        .name = section.name,
        .bytes = section.bytes,
        .address = section.address,
        .address_size = dwarf->address_size,
        .big_endian = order_flip(dwarf->sections.swap),
        .is_eh = id == WHET_EH_FRAME,
    };
}

void whet_dwarf_close(whet_dwarf *dwarf)
{
    if (!dwarf)
        return;
    for (size_t i = 0; i < COUNT_OF(dwarf->joined); i++)
        vec_free(&dwarf->joined[i]);
    vec_free(&dwarf->units);
    vec_free(&dwarf->types);
    elf_close(dwarf->elf);
    free(dwarf);
}
