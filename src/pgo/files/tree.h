/* SPDX-License-Identifier: MIT
 * Files in the user's tree: walking it, telling compiled files by kind, and replacing one. */
#pragma once

#include <limits.h>
#include <sys/stat.h>

#include "base/error.h"

enum {
    TREE_MAX_FILES = 4000000,
    TREE_MAX_PLACES = 256,
};

enum tree_kind {
    TREE_OTHER,
    TREE_OBJECT, /* Or an archive, a precompiled header, or libtool's stand-in for one. */
    TREE_DEBUG_INFO,
    TREE_LIBRARY,
    TREE_PROGRAM,
};

typedef bool tree_visitor(void *context, const char *path, const struct stat *about,
                          whet_error *err);

/* Real paths of folders or files. */
struct tree_places {
    size_t count;
    char paths[TREE_MAX_PLACES][PATH_MAX];
};

bool tree_places_add(struct tree_places *places, const char *path, whet_error *err);

/* Whether a path is the folder or lies in it, by their spelling. */
bool tree_is_under(const char *path, const char *folder);

extern const char *const tree_build_files[]; /* Their names, and NULL. */
bool tree_has_build_file(const char *folder);

struct tree_walk {
    const struct tree_places *elsewhere; /* Walked besides the current folder. */
    const char *binary;  /* If a build folder outside the current one holds it, that is walked. */
    const char *skipped; /* A folder. */
    tree_visitor *visit;
    void *context;
};

/* Visits each regular file of the current folder, apart from version control's, by its real path.
 */
bool tree_walk(const struct tree_walk *walk, whet_error *err);

enum tree_kind tree_kind_of(const char *path, const struct stat *about);

bool tree_starts_with(const char *path, const char *magic);

/* The name under which a file's replacement is written, beside it, for a path's %s. */
#define TREE_UNFINISHED "%s.whet-tmp"

/* Replaces `to` in one step by a copy of `from`, so that its other links and any process that runs
 * it keep the old file. The copy has the extended attributes of `from`, and the owner, mode and
 * time of `as`, as far as we may set those. */
bool tree_copy(const char *from, const char *to, const struct stat *as, whet_error *err);

/* Set-id bits are left out if the owner cannot be set. */
bool tree_set_owner_and_mode(int fd, const struct stat *as);

bool tree_set_time(const char *path, struct timespec modified);

/* Makes the folders above a file. A failure shows when the file is made. */
void tree_make_parents(const char *path);

/* For folders of whet's own. */
void tree_remove(const char *path);
