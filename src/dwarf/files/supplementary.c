/* SPDX-License-Identifier: MIT
 * Finds the supplementary file, into which dwz has moved what several files have in common: through
 * .debug_sup (DWARF 5, section 7.3.6), or the older .gnu_debugaltlink. */
#include "dwarf/files/companions.h"

#include "base/cursor.h"
#include "elf/build_id.h"

struct link {
    enum {
        LINK_NONE,
        LINK_REFERS,
        LINK_IS_SUPPLEMENTARY
    } kind;
    whet_bytes name, id;
};

static bool read_link(struct elf *elf, struct link *link, whet_error *err)
{
    const struct elf_section *standard = elf_find_section(elf, ".debug_sup");
    const struct elf_section *section =
        standard ? standard : elf_find_section(elf, ".gnu_debugaltlink");
    *link = (struct link){.kind = LINK_NONE};
    whet_bytes data;
    if (!section)
        return true;
    if (!elf_section_data(elf, section, &data, err))
        return false;
    struct cursor c = cursor_open(data, elf->swap);
    if (standard && cursor_u16(&c) != 5)
        cursor_fail(&c);
    link->kind = standard && cursor_u8(&c) ? LINK_IS_SUPPLEMENTARY : LINK_REFERS;
    link->name = cursor_string(&c);
    link->id = cursor_take(&c, standard ? cursor_uleb(&c) : cursor_left(&c));
    return !c.failed || error_set(err, WHET_MALFORMED, "%s: %.*s: bad link to a supplementary file",
                                  elf->path, BYTES(section->name));
}

/* A file that .debug_sup names has the id in its own .debug_sup, and may lack a build id. */
static bool has_id(struct elf *candidate, whet_bytes id)
{
    struct link own;
    whet_error ignored;
    if (read_link(candidate, &own, &ignored) && own.kind == LINK_IS_SUPPLEMENTARY)
        return bytes_equal(own.id, id);
    return bytes_equal(candidate->build_id, id);
}

bool dwarf_supplementary_open(struct elf **out, struct elf *elf, const struct dwarf_home *home,
                              const struct elf_search *search, whet_error *err)
{
    *out = NULL;
    struct link link;
    if (!read_link(elf, &link, err))
        return false;
    if (link.kind != LINK_REFERS)
        return true;
    CLEANUP(dwarf_paths_free) struct dwarf_paths paths = {0};
    if (!dwarf_paths_of_supplementary(&paths, home, link.name, link.id, err))
        return false;
    struct elf_found found = {0};
    for (size_t i = 0; i < paths.count; i++) {
        if (!elf_open_if_usable(paths.items[i], &found, err))
            return false;
        if (found.elf && has_id(found.elf, link.id))
            break;
        elf_close(found.elf);
        found.elf = NULL;
    }
    if (!elf_find_debug_file_by_id(search ? search : &(struct elf_search){0}, link.id, &found, err))
        return false;
    *out = found.elf;
    return *out || error_set(err, WHET_NOT_FOUND, "%s: found no supplementary file %s with id %s",
                             elf->path, paths.items[0], build_id_format(link.id).digits);
}
