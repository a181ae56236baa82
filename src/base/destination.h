/* SPDX-License-Identifier: MIT
 * Where a path that is to be written leads: a folder and a name in it, so that a new file can be
 * renamed into place. The kernel follows the path's links, so the rules that stop a shell's `>`
 * stop whet too: fs.protected_symlinks, fs.protected_regular, nosymfollow, security modules.
 *
 * Failures are reported through errno. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <sys/stat.h>

struct destination {
    int folder; /* An O_PATH descriptor, or -1 if the file is written in place, as a device is. */
    char name[NAME_MAX + 1];
    int descriptor; /* The open descriptor that a path such as /dev/fd/1 names, or -1. */
    bool exists;
    struct stat status; /* Valid if the file exists. */
    char temporary[32]; /* The new file's name until it is committed; otherwise empty. */
};

enum destination_use {
    DESTINATION_REPLACE,  /* A file that is there must be writable. */
    DESTINATION_SET_ASIDE /* A file that is there will only be renamed. */
};

/* Call destination_close() whether or not this succeeds. */
bool destination_find(struct destination *destination, const char *path, enum destination_use use);

/* Opens a new file under a temporary name, and removes any earlier one. -1 on failure. */
int destination_create(struct destination *destination, mode_t mode);

/* Renames the new file to its final name, replacing any file of that name. */
bool destination_commit(struct destination *destination);

/* Whether the name now leads to the file that `fd` has open. */
bool destination_holds(const struct destination *destination, int fd);

/* Removes a new file that was not committed. It may be called from a signal handler. */
void destination_remove_temporary(struct destination *destination);

/* Also removes a new file that was not committed. */
void destination_close(struct destination *destination);
