/* SPDX-License-Identifier: MIT
 * Finds and inflates debug sections. */
#include "dwarf/files/load.h"

#include <stdio.h>

#include "dwarf/read/constants.h"
#include "elf/inflate.h"

enum {
    MAIN = 1 << DWARF_ROLE_MAIN,
    SUPPLEMENTARY = 1 << DWARF_ROLE_SUPPLEMENTARY,
    SPLIT = 1 << DWARF_ROLE_SPLIT,
};

/* The roles of the files that each section is read from. */
static const unsigned roles_of[DWARF_SECTION_COUNT] = {
    [DWARF_INFO] = MAIN | SUPPLEMENTARY | SPLIT,
    [DWARF_STR] = MAIN | SUPPLEMENTARY | SPLIT,
    [DWARF_LINE] = MAIN | SUPPLEMENTARY,
    [DWARF_RANGES] = MAIN,
    [DWARF_RNGLISTS] = MAIN | SPLIT,
    [DWARF_STR_OFFSETS] = MAIN | SUPPLEMENTARY | SPLIT,
    [DWARF_ABBREV] = MAIN | SUPPLEMENTARY | SPLIT,
    [DWARF_ARANGES] = MAIN,
    [DWARF_ADDR] = MAIN,
    [DWARF_LINE_STR] = MAIN | SUPPLEMENTARY,
};

bool dwarf_damage_note(struct dwarf_damage *damage, const whet_error *err, const char *lost)
{
    if (!error_is_survivable(err))
        return false;
    if (damage->count++ == 0)
        error_format(&damage->first, err->status, "%s; skipped %s", err->message, lost);
    return true;
}

struct loading {
    struct elf *elf;
    struct pool *pool;
    struct dwarf_sections *sections;
    struct load {
        enum dwarf_section id;
        const struct elf_section *section;
        whet_error failure;
    } loads[DWARF_SECTION_COUNT];
};

static bool load_section(void *context, size_t index, unsigned worker, whet_error *err)
{
    (void)worker;
    struct loading *loading = context;
    struct load *load = &loading->loads[index];
    whet_bytes data;
    if (elf_section_data_with(loading->pool, loading->elf, load->section, &data, err))
        loading->sections->data[load->id] = data;
    else
        load->failure = *err;
    return load->id != DWARF_INFO || load->failure.status == WHET_OK;
}

static bool starts_with_type_unit(struct elf *elf, const struct elf_section *section)
{
    struct dwarf_sections sections = {.path = elf->path, .swap = elf->swap};
    struct dwarf_unit_header header;
    whet_error ignored;
    return elf_section_data(elf, section, &sections.data[DWARF_INFO], &ignored) &&
           dwarf_unit_header_read(&sections, 0, &header, &ignored) &&
           (header.type == DW_UT_type || header.type == DW_UT_split_type);
}

/* Skips version 5 type units, each of which may have its own .debug_info before linking. */
static const struct elf_section *pass_type_units(struct elf *elf, const struct elf_section *section)
{
    for (const struct elf_section *next = section + 1; next < elf->sections + elf->section_count;
         next++) {
        if (!bytes_equal(next->name, section->name))
            continue;
        if (!starts_with_type_unit(elf, section))
            break;
        section = next;
    }
    return section;
}

static const struct elf_section *find_section(struct elf *elf, enum dwarf_section id,
                                              enum dwarf_role role)
{
    char name[32];
    snprintf(name, sizeof name, "%s%s", dwarf_section_name(id),
             role == DWARF_ROLE_SPLIT ? ".dwo" : "");
    const struct elf_section *section = elf_find_section(elf, name);
    return section && id == DWARF_INFO ? pass_type_units(elf, section) : section;
}

bool dwarf_load_sections(struct dwarf_sections *sections, struct elf *elf, enum dwarf_role role,
                         struct pool *pool, struct dwarf_damage *damage, whet_error *err)
{
    *sections = (struct dwarf_sections){.path = elf->path, .swap = elf->swap};
    struct loading loading = {.elf = elf, .pool = pool, .sections = sections};
    size_t count = 0, compressed_count = 0;
    for (enum dwarf_section id = 0; id < DWARF_SECTION_COUNT; id++) {
        const struct elf_section *section =
            roles_of[id] & 1u << role ? find_section(elf, id, role) : NULL;
        if (!section)
            continue;
        loading.loads[count].id = id;
        loading.loads[count++].section = section;
        compressed_count += elf_section_is_compressed(section);
    }
    if (!pool_run(compressed_count > 1 ? pool : NULL, count, load_section, &loading, err))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (loading.loads[i].failure.status == WHET_OK)
            continue;
        *err = loading.loads[i].failure;
        if (!dwarf_damage_note(damage, err, "the section"))
            return false;
    }
    return true;
}
