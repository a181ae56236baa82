/* SPDX-License-Identifier: MIT
 * Tries each place where a split unit may be, and takes only one with the skeleton's id. */
#include "dwarf/lookup/split.h"

/* A file has several units after LTO. Before version 5, a unit's id is in its root entry. */
static bool pick_unit(struct dwarf_split *split, const struct dwarf_unit *skeleton, whet_error *err)
{
    uint64_t id = skeleton->dwo_id;
    for (size_t i = 0; i < split->index.units.count && !split->has_unit; i++) {
        const struct dwarf_unit_header *header = &split->index.units.data[i].header;
        if (header->type != DW_UT_compile &&
            (header->type != DW_UT_split_compile || header->id != id))
            continue;
        if (!dwarf_unit_open(&split->unit, &split->sections, header, skeleton, &split->abbrevs,
                             err))
            return false;
        split->has_unit = split->unit.dwo_id == id;
    }
    return true;
}

static bool open_sections(struct dwarf_split *split, const struct dwarf_unit *skeleton,
                          struct dwarf_damage *damage, whet_error *err)
{
    split->sections.data[DWARF_ADDR] = skeleton->sections->data[DWARF_ADDR];
    split->sections.data[DWARF_RANGES] = skeleton->sections->data[DWARF_RANGES];
    return dwarf_index_list(&split->index, &split->sections, damage, err) &&
           pick_unit(split, skeleton, err);
}

/* Closes a file that lacks the unit, and notes why. Unless `is_sound`, `err` has its damage. */
static bool leave_file(struct dwarf_split *split, bool is_sound, const whet_error *err)
{
    if (split->has_unit)
        return true;
    if (split->why.status == WHET_OK) {
        split->is_damaged = !is_sound;
        if (is_sound)
            error_set(&split->why, WHET_NOT_FOUND, "%s: is of another build", split->sections.path);
        else
            split->why = *err;
    }
    dwarf_split_close(split);
    return is_sound || error_is_survivable(err);
}

static bool read_dwo(struct dwarf_split *split, const struct dwarf_unit *skeleton,
                     struct dwarf_damage *damage, whet_error *err)
{
    bool is_sound =
        dwarf_load_sections(&split->sections, split->dwo, DWARF_ROLE_SPLIT, NULL, damage, err) &&
        open_sections(split, skeleton, damage, err);
    return leave_file(split, is_sound, err);
}

static bool try_dwo(struct dwarf_split *split, const char *path, const struct dwarf_unit *skeleton,
                    struct dwarf_damage *damage, whet_error *err)
{
    if (!elf_open_if_present(path, &split->dwo, err))
        return leave_file(split, false, err);
    return !split->dwo || read_dwo(split, skeleton, damage, err);
}

static bool try_archived(struct dwarf_split *split, const struct dwarf_home *home,
                         const struct dwarf_unit *skeleton, struct dwarf_damage *damage,
                         whet_error *err)
{
    struct elf_stored_list files = dwarf_archived_find(home, dwarf_archived_dwo(skeleton->dwo_id));
    if (!files.count)
        return true;
    split->dwo = elf_store_open(home->store, files.items, err);
    return split->dwo ? read_dwo(split, skeleton, damage, err) : leave_file(split, false, err);
}

bool dwarf_split_open(struct dwarf_split *split, const struct dwarf_object *object,
                      const struct dwarf_unit *skeleton, struct dwarf_damage *damage,
                      whet_error *err)
{
    split->has_unit = split->is_damaged = false;
    split->why.status = WHET_OK;
    if (split->dwo && pick_unit(split, skeleton, err) && split->has_unit)
        return true;
    dwarf_split_close(split);
    if (object->package.elf) {
        bool is_sound =
            dwarf_package_find(&object->package, skeleton->dwo_id, &split->sections, err) &&
            open_sections(split, skeleton, damage, err);
        if (!leave_file(split, is_sound, err))
            return false;
        if (split->has_unit)
            return true;
    }
    if (!try_archived(split, &object->home, skeleton, damage, err))
        return false;
    if (split->has_unit)
        return true;
    whet_bytes comp_dir, name;
    if (!dwarf_unit_string(skeleton, skeleton->comp_dir, &comp_dir, &split->why) ||
        !dwarf_unit_string(skeleton, skeleton->dwo_name, &name, &split->why)) {
        split->is_damaged = true;
        return true;
    }
    CLEANUP(dwarf_paths_free) struct dwarf_paths paths = {0};
    if (!dwarf_paths_of_dwo(&paths, &object->home, comp_dir, name, err))
        return false;
    for (size_t i = 0; i < paths.count && !split->has_unit; i++)
        if (!try_dwo(split, paths.items[i], skeleton, damage, err))
            return false;
    if (!split->has_unit && split->why.status == WHET_OK)
        error_set(&split->why, WHET_NOT_FOUND, "%s: is missing", paths.items[0]);
    return true;
}

void dwarf_split_close(struct dwarf_split *split)
{
    elf_close(split->dwo);
    split->dwo = NULL;
    dwarf_index_free(&split->index);
    dwarf_abbrevs_free(&split->abbrevs);
}
