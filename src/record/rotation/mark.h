/* SPDX-License-Identifier: MIT
 * The mark by which a later recorder knows the files of an earlier rotation: an extended attribute
 * (xattr(7)). It names the very file, so a copy that keeps the attribute is not marked, and neither
 * is a finished file that another program has written to. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

enum mark {
    MARK_NONE,
    MARK_UNFINISHED, /* Its recorder is still writing it, or was killed. */
    MARK_DUE,        /* The user's command has yet to succeed with it. */
    MARK_SETTLED,
};

/* Marks the file as it was when `status` was taken. False where files have no such attributes. */
bool mark_write(int fd, const struct stat *status, enum mark mark);

enum mark mark_read(int fd, const struct stat *status);

/* Opens a regular file to read or change its mark, and fills `status`; or returns -1. It follows no
 * symbolic link, and accepts only this user's files. */
int mark_open(int folder, const char *name, struct stat *status);
