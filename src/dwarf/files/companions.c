/* SPDX-License-Identifier: MIT
 * Tries the paths that compilers, dwz and gdb use, and those that work once a build has moved. */
#include "dwarf/files/companions.h"

#include <endian.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/cursor.h"
#include "elf/search/cache.h"
#include "elf/search/debug_fit.h"

#define SYSTEM_DEBUG_DIR "/usr/lib/debug"

/* Appends a formatted path, or is false. */
#define add(paths, err, ...) keep(paths, arena_format(&(paths)->arena, err, __VA_ARGS__))

static bool keep(struct dwarf_paths *paths, const char *path)
{
    if (!path)
        return false;
    for (size_t i = 0; i < paths->count; i++)
        if (strcmp(paths->items[i], path) == 0)
            return true;
    paths->items[paths->count++] = path;
    return true;
}

/* Cuts a path to PATH_MAX. No file has a longer one, and "%.*s" cannot take a size of 2 GiB. */
static whet_bytes bounded(whet_bytes path)
{
    return (whet_bytes){path.data, MIN(path.size, (size_t)PATH_MAX)};
}

/* The folder of a path, including the last slash. */
static whet_bytes folder_of(const char *path)
{
    whet_bytes all = bytes_of(path);
    return (whet_bytes){all.data, all.size - bytes_basename(all).size};
}

bool dwarf_home_open(struct dwarf_home *home, const struct elf *elf, const char *binary_path,
                     const struct elf_search *search, struct arena *arena, whet_error *err)
{
    const char *symfs = search && search->symfs ? search->symfs : "";
    const char *debug_dir = search && search->debug_dir ? search->debug_dir : "";
    const char *slash = *symfs && *binary_path != '/' ? "/" : "";
    char real[PATH_MAX];
    const char *file = realpath(elf->path, real) ? real : elf->path;
    home->store = search && search->store && search->store->archive_count ? search->store : NULL;
    return (home->symfs = arena_string(arena, bytes_of(symfs), err)) &&
           (home->debug_dir = arena_string(arena, bytes_of(debug_dir), err)) &&
           (home->binary = arena_format(arena, err, "%s%s%s", symfs, slash, binary_path)) &&
           (home->file = arena_string(arena, bytes_of(file), err));
}

static bool add_by_id(struct dwarf_paths *paths, const char *root, const char *tree, whet_bytes id,
                      whet_error *err)
{
    struct build_id_text text = build_id_format(id);
    return id.size < 2 || add(paths, err, "%s%s/.build-id/%.2s/%s.debug", root, tree, text.digits,
                              text.digits + 2);
}

static bool paths_of_supplementary(struct dwarf_paths *paths, const struct dwarf_home *home,
                                   whet_bytes name, whet_bytes id, whet_error *err)
{
    name = bounded(name);
    whet_bytes start = bytes_starts_with(name, "/") ? bytes_of(home->symfs) : folder_of(home->file);
    if (!add(paths, err, "%.*s%.*s", BYTES(start), BYTES(name)) ||
        !add_by_id(paths, home->symfs, SYSTEM_DEBUG_DIR, id, err))
        return false;
    if (!*home->debug_dir)
        return true;
    whet_bytes in_tree = bytes_starts_with(name, SYSTEM_DEBUG_DIR "/")
                             ? bytes_from(name, sizeof SYSTEM_DEBUG_DIR)
                             : bytes_basename(name);
    return add(paths, err, "%s/%.*s", home->debug_dir, BYTES(in_tree)) &&
           add_by_id(paths, home->debug_dir, "", id, err);
}

bool dwarf_paths_of_package(struct dwarf_paths *paths, const struct dwarf_home *home,
                            whet_error *err)
{
    whet_bytes stem = bytes_of(home->file), name = bytes_basename(bytes_of(home->binary));
    stem.size -= bytes_ends_with(stem, ".debug") ? strlen(".debug") : 0;
    return add(paths, err, "%s.dwp", home->binary) && add(paths, err, "%s.dwp", home->file) &&
           add(paths, err, "%.*s.dwp", BYTES(stem)) &&
           (!*home->debug_dir || add(paths, err, "%s/%.*s.dwp", home->debug_dir, BYTES(name)));
}

/* Adds the path that the compiler wrote to: a relative one also from the binary's folder. */
static bool add_as_built(struct dwarf_paths *paths, const struct dwarf_home *home,
                         whet_bytes comp_dir, whet_bytes name, whet_error *err)
{
    if (bytes_starts_with(name, "/"))
        return add(paths, err, "%s%.*s", home->symfs, BYTES(name));
    if (bytes_starts_with(comp_dir, "/"))
        return add(paths, err, "%s%.*s/%.*s", home->symfs, BYTES(comp_dir), BYTES(name));
    whet_bytes folder = folder_of(home->binary);
    comp_dir = comp_dir.size ? comp_dir : bytes_of(".");
    return add(paths, err, "%.*s/%.*s", BYTES(comp_dir), BYTES(name)) &&
           add(paths, err, "%.*s%.*s/%.*s", BYTES(folder), BYTES(comp_dir), BYTES(name));
}

bool dwarf_paths_of_dwo(struct dwarf_paths *paths, const struct dwarf_home *home,
                        whet_bytes comp_dir, whet_bytes name, whet_error *err)
{
    name = bounded(name);
    whet_bytes base = bytes_basename(name), relative = bytes_starts_with(name, "/") ? base : name;
    if (!add_as_built(paths, home, bounded(comp_dir), name, err))
        return false;
    whet_bytes folders[] = {folder_of(home->binary), folder_of(home->file)};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (!add(paths, err, "%.*s%.*s", BYTES(folders[i]), BYTES(relative)) ||
            !add(paths, err, "%.*s%.*s", BYTES(folders[i]), BYTES(base)))
            return false;
    return !*home->debug_dir || (add(paths, err, "%s/%.*s", home->debug_dir, BYTES(relative)) &&
                                 add(paths, err, "%s/%.*s", home->debug_dir, BYTES(base)));
}

void dwarf_paths_free(struct dwarf_paths *paths)
{
    arena_free(&paths->arena);
}

struct dwarf_archived dwarf_archived_package(struct elf *elf)
{
    struct dwarf_archived place = {.id = elf_identity(elf)};
    snprintf(place.member, sizeof place.member, "dwp-%016" PRIx64, elf_debug_key(elf));
    return place;
}

struct dwarf_archived dwarf_archived_dwo(uint64_t dwo_id)
{
    uint64_t ordered = htobe64(dwo_id);
    whet_bytes id = {.data = (const uint8_t *)&ordered, .size = sizeof ordered};
    return (struct dwarf_archived){.id = build_id_from(id), .member = "dwo"};
}

/* The contents of .debug_sup (DWARF 5, section 7.3.6), or of the older .gnu_debugaltlink. */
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
static whet_bytes id_of(struct elf *supplementary)
{
    struct link own;
    whet_error ignored;
    if (read_link(supplementary, &own, &ignored) && own.kind == LINK_IS_SUPPLEMENTARY)
        return own.id;
    return supplementary->build_id;
}

bool dwarf_archived_supplementary(struct elf *supplementary, struct dwarf_archived *out)
{
    *out = (struct dwarf_archived){.id = build_id_from(id_of(supplementary)), .member = "debug"};
    return out->id.size != 0;
}

static bool open_archived_supplementary(struct elf **out, const struct dwarf_home *home,
                                        whet_bytes id, whet_error *err)
{
    struct elf_stored_list files = elf_store_find(home->store, id, "debug");
    for (size_t i = 0; i < files.count && !*out; i++) {
        struct elf *elf = elf_store_open(home->store, &files.items[i], err);
        if (!elf && !error_is_survivable(err))
            return false;
        if (elf && bytes_equal(id_of(elf), id))
            *out = elf;
        else
            elf_close(elf);
    }
    return true;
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
    if (!open_archived_supplementary(out, home, link.id, err))
        return false;
    if (*out)
        return true;
    CLEANUP(dwarf_paths_free) struct dwarf_paths paths = {0};
    if (!paths_of_supplementary(&paths, home, link.name, link.id, err))
        return false;
    struct elf_found found = {0};
    for (size_t i = 0; i < paths.count; i++) {
        if (!elf_open_if_usable(paths.items[i], &found, err))
            return false;
        if (found.elf && bytes_equal(id_of(found.elf), link.id))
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
