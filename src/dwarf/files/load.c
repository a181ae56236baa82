/* SPDX-License-Identifier: MIT
 * Finds and inflates debug sections. */
#include "dwarf/files/load.h"

#include <stdatomic.h>
#include <stdio.h>

#include "dwarf/read/constants.h"
#include "elf/compressed/inflate.h"

enum {
    MAIN = 1 << DWARF_ROLE_MAIN,
    SUPPLEMENTARY = 1 << DWARF_ROLE_SUPPLEMENTARY,
    SPLIT = 1 << DWARF_ROLE_SPLIT,

    MAX_LENGTH_SIZE = 12,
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
    size_t count;
    atomic_size_t finished;
};

/* The last job makes a start on a lazy .debug_info, for as long as the others take. */
static void read_ahead(struct loading *loading)
{
    struct lazy_section *lazy = loading->sections->lazy[DWARF_INFO];
    while (loading->finished < loading->count &&
           lazy_read_ahead(lazy, (uint64_t)LAZY_MIN_CHUNKS * lazy_chunk_size(lazy))) {
    }
}

static bool load_section(void *context, size_t index, unsigned worker, whet_error *err)
{
    (void)worker;
    struct loading *loading = context;
    if (index == loading->count) {
        read_ahead(loading);
        return true;
    }
    struct load *load = &loading->loads[index];
    whet_bytes data;
    if (elf_section_data_with(loading->pool, loading->elf, load->section, &data, err))
        loading->sections->data[load->id] = data;
    else
        load->failure = *err;
    loading->finished++;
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

/* Loads the sections that are not lazy. */
static bool load_whole(struct dwarf_sections *sections, struct elf *elf, enum dwarf_role role,
                       struct pool *pool, struct dwarf_damage *damage, whet_error *err)
{
    struct loading loading = {.elf = elf, .pool = pool, .sections = sections};
    size_t count = 0, compressed_count = 0;
    for (enum dwarf_section id = 0; id < DWARF_SECTION_COUNT; id++) {
        const struct elf_section *section =
            roles_of[id] & 1u << role ? find_section(elf, id, role) : NULL;
        if (!section || sections->data[id].data)
            continue;
        loading.loads[count].id = id;
        loading.loads[count++].section = section;
        compressed_count += elf_section_is_compressed(section);
    }
    size_t readers_ahead = sections->lazy[DWARF_INFO] != NULL;
    loading.count = count;
    if (!pool_run(compressed_count > 1 ? pool : NULL, count + readers_ahead, load_section, &loading,
                  err))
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

bool dwarf_load_sections(struct dwarf_sections *sections, struct elf *elf, enum dwarf_role role,
                         struct pool *pool, struct dwarf_damage *damage, whet_error *err)
{
    *sections = (struct dwarf_sections){.path = elf->path, .swap = elf->swap};
    return load_whole(sections, elf, role, pool, damage, err);
}

bool dwarf_load_lazily(struct dwarf_sections *sections, struct elf *elf, size_t chunk_size,
                       struct pool *pool, struct dwarf_damage *damage, whet_error *err)
{
    *sections = (struct dwarf_sections){.path = elf->path, .swap = elf->swap};
    for (enum dwarf_section id = 0; id < COUNT_OF(sections->lazy); id++) {
        const struct elf_section *section = find_section(elf, id, DWARF_ROLE_MAIN);
        if (section && (id == DWARF_INFO || sections->lazy[DWARF_INFO]) &&
            !lazy_open(elf, section, chunk_size, &sections->lazy[id], err))
            return false;
        if (sections->lazy[id])
            sections->data[id] = lazy_bytes(sections->lazy[id]);
    }
    lazy_hold(sections->lazy[DWARF_INFO], 0, UINT64_MAX);
    lazy_hold(sections->lazy[DWARF_STR], 0, UINT64_MAX);
    return load_whole(sections, elf, DWARF_ROLE_MAIN, pool, damage, err);
}

bool dwarf_hold_line_program(const struct dwarf_sections *sections, uint64_t offset, uint64_t *size,
                             whet_error *err)
{
    struct lazy_section *lazy = sections->lazy[DWARF_LINE];
    *size = MAX_LENGTH_SIZE;
    if (!lazy)
        return true;
    lazy_hold(lazy, offset, MAX_LENGTH_SIZE);
    if (!lazy_fill(lazy, offset, MAX_LENGTH_SIZE, err))
        return false;
    uint8_t offset_size;
    struct cursor body =
        dwarf_contribution_open(sections->data[DWARF_LINE], offset, sections->swap, &offset_size);
    if (body.failed)
        return true; /* Opening the program says so. */
    *size = dwarf_offset(sections, DWARF_LINE, body.end) - offset;
    lazy_hold(lazy, offset, *size);
    lazy_release(lazy, offset, MAX_LENGTH_SIZE);
    return lazy_fill(lazy, offset, *size, err);
}

bool dwarf_keep_line_program(struct dwarf_line_program *program,
                             const struct dwarf_sections *sections, uint64_t offset,
                             whet_error *err)
{
    uint64_t size;
    return dwarf_hold_line_program(sections, offset, &size, err) &&
           dwarf_line_program_open(program, sections, offset, err);
}

bool dwarf_sections_check(const struct dwarf_sections *sections, whet_error *err)
{
    for (size_t id = 0; id < COUNT_OF(sections->lazy); id++)
        if (!lazy_check(sections->lazy[id], err))
            return false;
    return true;
}

void dwarf_sections_close(struct dwarf_sections *sections)
{
    for (size_t id = 0; id < COUNT_OF(sections->lazy); id++)
        lazy_close(sections->lazy[id]);
}
