/* SPDX-License-Identifier: MIT
 * Where to look for the files that hold the rest of a file's DWARF: its supplementary file, its
 * package and its .dwo files. Paths are listed with the likeliest first. */
#pragma once

#include "base/arena.h"
#include "elf/build_id.h"
#include "elf/search/locate.h"
#include "elf/search/store.h"

/* Where a binary and its DWARF are, from which the paths are made. No string is NULL. */
struct dwarf_home {
    const char *symfs, *debug_dir;
    const char *binary;            /* The binary's path, under `symfs`. */
    const char *file;              /* The real path of the file that has the DWARF. */
    const struct elf_store *store; /* The files of archives, which are tried first; or NULL. */
};

struct dwarf_paths {
    struct arena arena;
    size_t count;
    const char *items[8];
};

/* `search` may be NULL. */
bool dwarf_home_open(struct dwarf_home *home, const struct elf *elf, const char *binary_path,
                     const struct elf_search *search, struct arena *arena, whet_error *err);

/* Each of these two fills zeroed `paths`. */
bool dwarf_paths_of_package(struct dwarf_paths *paths, const struct dwarf_home *home,
                            whet_error *err);
bool dwarf_paths_of_dwo(struct dwarf_paths *paths, const struct dwarf_home *home,
                        whet_bytes comp_dir, whet_bytes name, whet_error *err);

void dwarf_paths_free(struct dwarf_paths *paths);

/* Where an archive keeps a companion: under an id, as a member. */
struct dwarf_archived {
    struct build_id id;
    char member[32];
};

/* `elf` is the file that has the skeleton units. */
struct dwarf_archived dwarf_archived_package(struct elf *elf);
struct dwarf_archived dwarf_archived_dwo(uint64_t dwo_id);

/* The supplementary file's place; false if it has no id. */
bool dwarf_archived_supplementary(struct elf *supplementary, struct dwarf_archived *out);

static inline struct elf_stored_list dwarf_archived_find(const struct dwarf_home *home,
                                                         struct dwarf_archived place)
{
    return elf_store_find(home->store, build_id_bytes(&place.id), place.member);
}

/* Opens the supplementary file, into which dwz has moved what several files have in common. It must
 * have the id that `elf` asks for. `*out` is NULL if `elf` names none. `search` may be NULL. */
bool dwarf_supplementary_open(struct elf **out, struct elf *elf, const struct dwarf_home *home,
                              const struct elf_search *search, whet_error *err);
