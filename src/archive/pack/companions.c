/* SPDX-License-Identifier: MIT
 * Opens a file's DWARF as a lookup would, and packs the other files that this opens. */
#include "archive/pack/companions.h"

#include "dwarf/lookup/split.h"

struct gathering {
    struct archive_writer *writer;
    const char *path;
    size_t count;
    struct dwarf_object object;
    struct dwarf_index index;
    struct dwarf_abbrevs abbrevs;
    struct dwarf_split split;
    struct dwarf_damage damage;
};

static void gathering_free(struct gathering *g)
{
    dwarf_split_close(&g->split);
    dwarf_abbrevs_free(&g->abbrevs);
    dwarf_index_free(&g->index);
    dwarf_object_free(&g->object);
}

static bool add(struct gathering *g, const struct elf *elf, struct dwarf_archived place,
                whet_error *err)
{
    g->count++;
    return archive_writer_add_cached(
        g->writer,
        (struct archive_file){.path = g->path,
                              .id = build_id_bytes(&place.id),
                              .contents = elf->image,
                              .members = {place.member},
                              .is_unlinked = elf != g->object.supplementary_file},
        err);
}

static bool add_dwo(struct gathering *g, const struct dwarf_unit_header *header, whet_error *err)
{
    struct dwarf_unit unit;
    if (!dwarf_unit_open_root(&unit, &g->object.sections, header, &g->abbrevs, err))
        return dwarf_damage_note(&g->damage, err, "the unit");
    if (unit.dwo_name.kind == DWARF_ABSENT)
        return true;
    if (!dwarf_split_open(&g->split, &g->object, &unit, &g->damage, err))
        return false;
    if (!g->split.has_unit)
        return dwarf_damage_note(&g->damage, &g->split.why, "its unit");
    return !g->split.dwo || add(g, g->split.dwo, dwarf_archived_dwo(unit.dwo_id), err);
}

static bool add_all(struct gathering *g, struct elf *described, whet_error *err)
{
    const struct dwarf_object *object = &g->object;
    struct dwarf_archived place;
    if (object->supplementary_file &&
        dwarf_archived_supplementary(object->supplementary_file, &place) &&
        !add(g, object->supplementary_file, place, err))
        return false;
    if (object->package.elf && !add(g, object->package.elf, dwarf_archived_package(described), err))
        return false;
    if (!object->sections.data[DWARF_ADDR].size)
        return true;
    if (!dwarf_index_list(&g->index, &object->sections, &g->damage, err))
        return dwarf_damage_note(&g->damage, err, "the units");
    for (size_t i = 0; i < g->index.units.count; i++)
        if (!add_dwo(g, &g->index.units.data[i].header, err))
            return false;
    return true;
}

/* Spares inflating the DWARF of the many files that have no companion. */
static bool may_have_companions(const struct elf *elf)
{
    return elf_has_dwarf(elf) &&
           (elf_find_section(elf, ".debug_addr") || elf_find_section(elf, ".debug_sup") ||
            elf_find_section(elf, ".gnu_debugaltlink"));
}

bool companions_pack(struct archive_writer *w, struct elf *described, const char *path,
                     const struct archive_options *options, size_t *count, whet_error *err)
{
    if (!may_have_companions(described))
        return true;
    CLEANUP(gathering_free) struct gathering g = {.writer = w, .path = path};
    bool is_loaded =
        dwarf_object_load(&g.object, described, path, &options->search, NULL, &g.damage, err);
    if (is_loaded ? !add_all(&g, described, err) : !dwarf_damage_note(&g.damage, err, "the file"))
        return false;
    if (g.damage.count == 1)
        warning(options->warnings, "%s", g.damage.first.message);
    else if (g.damage.count)
        warning(options->warnings, "%s, and %zu more", g.damage.first.message, g.damage.count - 1);
    *count += g.count;
    return true;
}
