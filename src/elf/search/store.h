/* SPDX-License-Identifier: MIT
 * The files that came out of archives, which searches try before the cache. They share one nameless
 * temporary file, so nothing is left behind however the process ends, and no name in an archive
 * ever reaches the file system. Equal files are kept once.
 *
 * Archives name their members as the cache names its files (cache.h): PATH/ID/MEMBER.
 *
 * Any number of threads may search a store, but not while one adds to it. */
#pragma once

#include <limits.h>

#include "base/strings.h"
#include "elf/elf.h"

struct elf_stored {
    uint64_t offset, size;
    const char *name; /* For messages: the archive, and the file's place in it. */
    uint32_t archive;
};

/* The different files that answer one question, in the order in which they were added. */
struct elf_stored_list {
    const struct elf_stored *items;
    size_t count;
};

/* Zeroed, it is empty. */
struct elf_store {
    uint32_t archive_count; /* Archives are numbered from 1. */

    /* Private. */
    bool has_file;
    int fd;
    uint64_t end, written; /* The file that is being added has `written` bytes from `end` on. */
    void *hash;            /* xxHash's state for those bytes. */
    struct strings keys;
    VEC(VEC(struct elf_stored)) lists; /* By key. */
    struct arena arena;
};

/* Leaves the store empty. Files that were opened from it stay usable. */
void elf_store_free(struct elf_store *store);

/* Naming. */

struct elf_store_name {
    char text[PATH_MAX];
};

/* The name in an archive of `member` of the binary that was mapped from `path`. The name is
 * relative and has no "..". False if it would be too long. */
bool elf_store_name_member(const char *path, whet_bytes id, const char *member,
                           struct elf_store_name *out);

struct elf_store_name elf_store_name_perf_map(uint32_t pid);

/* Adding. Call elf_store_start_archive(), and then for each file elf_store_write() as often as
 * needed, and elf_store_finish_file(). A `name` is as above, and `archive` is for messages. */

bool elf_store_start_archive(struct elf_store *store, const char *archive, whet_error *err);
bool elf_store_write(struct elf_store *store, const char *archive, whet_bytes part,
                     whet_error *err);

/* `*out` is empty if the store has no use for the file. */
bool elf_store_finish_file(struct elf_store *store, const char *archive, whet_bytes name,
                           struct elf_stored *out, whet_error *err);

/* Gives a further name to a file of the current archive. */
bool elf_store_link(struct elf_store *store, const char *archive, whet_bytes name,
                    struct elf_stored file, whet_error *err);

/* Searching. `store` may be NULL. A list lasts until something is added. */

/* The files of all archives that are `member` of a build id. */
struct elf_stored_list elf_store_find(const struct elf_store *store, whet_bytes id,
                                      const char *member);

/* The binary or perf map that one archive has under this name. */
struct elf_stored_list elf_store_find_in(const struct elf_store *store, uint32_t archive,
                                         const struct elf_store_name *name);

/* The binaries that have this recorded path, file name or hexadecimal build id. */
struct elf_stored_list elf_store_find_binary(const struct elf_store *store, const char *word);

/* The mapping is for file_unmap(). */
bool elf_store_map(const struct elf_store *store, const struct elf_stored *file, whet_bytes *out,
                   whet_error *err);
struct elf *elf_store_open(const struct elf_store *store, const struct elf_stored *file,
                           whet_error *err);
