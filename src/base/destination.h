/* SPDX-License-Identifier: MIT
 * Where a path that is to be written leads: a folder and a name in it, so that a new file can be
 * renamed into place. The kernel follows the path's links, so whatever would stop a shell's `>`
 * stops this: fs.protected_symlinks, fs.protected_regular, nosymfollow, security modules.
 *
 * Failures are reported through errno. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <sys/stat.h>

struct destination {
    int folder; /* An O_PATH descriptor, or -1 for what is not to be replaced, such as a device. */
    char name[NAME_MAX + 1];
    int descriptor; /* The one of ours that the path passes through, as /dev/fd/1 does, or -1. */
    bool exists;
    struct stat status; /* If it exists. */
    char temporary[32]; /* The name of the new file until it is in place; else empty. */
};

enum destination_use {
    DESTINATION_REPLACE,  /* A file that is there must be writable. */
    DESTINATION_SET_ASIDE /* It will only be renamed. */
};

/* Call destination_close() whether or not this succeeds. */
bool destination_find(struct destination *destination, const char *path, enum destination_use use);

/* Creates the new file in the folder, in place of any made before. Returns a descriptor or -1. */
int destination_create(struct destination *destination, mode_t mode);

/* Gives the new file its name, in place of any file that has it. */
bool destination_commit(struct destination *destination);

/* Whether the name now leads to the file that `fd` has open. */
bool destination_holds(const struct destination *destination, int fd);

/* Removes a new file that was not committed. It may be called from a signal handler. */
void destination_remove_temporary(struct destination *destination);

/* Does that too. */
void destination_close(struct destination *destination);
