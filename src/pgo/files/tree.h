/* SPDX-License-Identifier: MIT
 * The user's tree, which is the current folder and the other places where the build may write:
 * walking it, telling the kinds of compiled files, and replacing a file. */
#pragma once

#include <fts.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/error.h"

enum {
    TREE_MAX_FILES = 4000000,
    TREE_MAX_PLACES = 256,
};

struct user_tree {
    char current[PATH_MAX]; /* The current folder's real path. */
    char binary[PATH_MAX];  /* As the user named it, or empty. Its build folder is in the tree. */
    const char *skipped;    /* A folder that is not part of the tree. */
    size_t place_count;
    char places[TREE_MAX_PLACES][PATH_MAX]; /* Real paths of folders or files outside `current`. */
};

bool tree_add_place(struct user_tree *tree, const char *path, whet_error *err);

/* Adds the places outside the current folder that are named in `build`, a line of shell, in its
 * scripts, or in the current folder's build file. The places need not exist yet. */
bool tree_add_outside_places(struct user_tree *tree, const char *build, whet_error *err);

struct tree_file {
    const char *path; /* A real path. */
    const struct stat *about;
};

/* Yields each regular file of the tree, apart from version control's. A walk follows no link and
 * stays on one file system. Each file is valid until the next. */
struct tree_walk {
    FTS *files;
    struct stat skipped;
    size_t count;
    int failure; /* An errno, or 0. */
};

struct tree_walk tree_walk_open(const struct user_tree *tree);
bool tree_walk_next(struct tree_walk *walk, struct tree_file *out);
bool tree_walk_check(const struct tree_walk *walk, whet_error *err);
void tree_walk_close(struct tree_walk *walk);

/* Whether `path` is `folder` or lies in it, judging only by how they are spelled. */
bool tree_is_under(const char *path, const char *folder);

extern const char *const tree_build_files[]; /* "Makefile" and the like. A NULL follows the last. */
bool tree_has_build_file(const char *folder);

enum tree_kind {
    TREE_OTHER,
    TREE_OBJECT, /* Also an archive, a precompiled header, or libtool's .lo or .la. */
    TREE_DEBUG_INFO,
    TREE_LIBRARY,
    TREE_PROGRAM,
};

enum tree_kind tree_kind_of(struct tree_file file);

#define BITCODE_MAGIC "BC\xc0\xde"

/* Whether the file's contents start with `magic`, which has at most 16 bytes. */
bool tree_starts_with(const char *path, const char *magic);

/* Whether the file was last modified at exactly `time`. */
bool tree_has_time(const struct stat *about, struct timespec time);
bool tree_set_time(const char *path, struct timespec modified);

/* The printf format of the temporary path at which a file's replacement is written. */
#define TREE_UNFINISHED "%s.whet-tmp"

/* Replaces `to` in one step by a copy of `from`, so that other links to `to` and processes that run
 * it keep the old file. The copy has the extended attributes of `from`, and the owner, mode and
 * time of `as`, as far as we may set those. */
bool tree_copy(const char *from, const char *to, const struct stat *as, whet_error *err);

/* Gives the file the owner and mode of `as`, but no set-id bits if the owner cannot be set. */
bool tree_set_owner_and_mode(int fd, const struct stat *as);

/* Makes the folders above a file. A failure shows when the file is made. */
void tree_make_parents(const char *path);

/* Removes a folder and all in it, so it is only for folders that whet made. */
void tree_remove(const char *path);
