/* SPDX-License-Identifier: MIT
 * Tries each place where a split unit may be, and takes only one with the skeleton's id. */
#include "dwarf/lookup/split.h"

struct search {
    struct dwarf_split *split;
    const struct dwarf_unit *skeleton;
    struct dwarf_damage *damage;
    whet_error reason; /* Why the first file that was there would not do. */
};

/* A file has several units after link-time optimization. Before version 5, the id is in the root.
 */
static bool pick_unit(struct search *search, whet_error *err)
{
    struct dwarf_split *split = search->split;
    uint64_t id = search->skeleton->dwo_id;
    for (size_t i = 0; i < split->index.units.count; i++) {
        const struct dwarf_unit_header *header = &split->index.units.data[i].header;
        if (header->type != DW_UT_compile &&
            (header->type != DW_UT_split_compile || header->id != id))
            continue;
        if (!dwarf_unit_open_split(&split->unit, &split->sections, header, search->skeleton,
                                   &split->abbrevs, err))
            return false;
        if (split->unit.dwo_id == id)
            return true;
    }
    return error_set(err, WHET_NOT_FOUND, "%s: is of another build", split->sections.path);
}

static bool open_sections(struct search *search, whet_error *err)
{
    struct dwarf_split *split = search->split;
    split->sections.data[DWARF_ADDR] = search->skeleton->sections->data[DWARF_ADDR];
    split->sections.data[DWARF_RANGES] = search->skeleton->sections->data[DWARF_RANGES];
    return dwarf_index_list(&split->index, &split->sections, search->damage, err) &&
           pick_unit(search, err);
}

static bool give_up_on_file(struct search *search, const whet_error *err)
{
    if (search->reason.status == WHET_OK || err->status == WHET_NO_MEMORY)
        search->reason = *err;
    dwarf_split_close(search->split);
    return false;
}

static bool try_package(struct search *search, const struct dwarf_package *package)
{
    whet_error err;
    return (dwarf_package_find(package, search->skeleton->dwo_id, &search->split->sections, &err) &&
            open_sections(search, &err)) ||
           give_up_on_file(search, &err);
}

static bool try_dwo(struct search *search, const char *path)
{
    struct dwarf_split *split = search->split;
    whet_error err;
    split->dwo = elf_open(path, &err);
    if (!split->dwo && err.status == WHET_NOT_FOUND)
        return false;
    return (split->dwo &&
            dwarf_load_sections(&split->sections, split->dwo, DWARF_ROLE_SPLIT, NULL,
                                search->damage, &err) &&
            open_sections(search, &err)) ||
           give_up_on_file(search, &err);
}

bool dwarf_split_open(struct dwarf_split *split, const struct dwarf_object *object,
                      const struct dwarf_unit *skeleton, struct dwarf_damage *damage,
                      whet_error *err)
{
    struct search search = {.split = split, .skeleton = skeleton, .damage = damage};
    if (split->dwo && pick_unit(&search, err))
        return true;
    dwarf_split_close(split);
    if (object->package.elf && try_package(&search, &object->package))
        return true;
    whet_bytes comp_dir, name;
    CLEANUP(dwarf_paths_free) struct dwarf_paths paths = {0};
    if (!dwarf_unit_string(skeleton, skeleton->comp_dir, &comp_dir, err) ||
        !dwarf_unit_string(skeleton, skeleton->dwo_name, &name, err) ||
        !dwarf_paths_of_dwo(&paths, &object->home, comp_dir, name, err))
        return false;
    for (size_t i = 0; i < paths.count; i++)
        if (try_dwo(&search, paths.items[i]))
            return true;
    if (search.reason.status == WHET_OK)
        return error_set(err, WHET_NOT_FOUND, "%s: is missing", paths.items[0]);
    *err = search.reason;
    return false;
}

void dwarf_split_close(struct dwarf_split *split)
{
    elf_close(split->dwo);
    split->dwo = NULL;
    dwarf_index_free(&split->index);
    dwarf_abbrevs_free(&split->abbrevs);
}
