/* SPDX-License-Identifier: MIT
 * Checks revisions of the current folder's git repository out in temporary folders. The repository
 * is only read. The folders are removed however the caller ends, even by SIGKILL. */
#pragma once

#include <sys/types.h>

#include "base/arena.h"

/* Names the work tree as it is: its tracked and untracked files, but not the ignored ones. */
#define REVISION_WORK_TREE "."

/* Zeroed, it is closed. Its members are private. */
struct revisions {
    const char *top, *subfolder; /* The work tree, and the way from it to the current folder. */
    const char *root;            /* Holds the checkouts. */
    size_t count;
    pid_t janitor;
    int channel;
    const whet_warnings *warnings;
    struct arena arena;
};

/* This takes the variables that name a repository, such as GIT_DIR, out of the environment, since
 * they would lead git from a checkout back to the original. It forks, so the caller must have one
 * thread. Call revisions_close() after a failure too. */
bool revisions_open(struct revisions *revisions, const whet_warnings *warnings, whet_error *err);

/* Makes a new checkout, and returns its counterpart of the current folder, or NULL. The paths of
 * all checkouts are equally long, so that they shift no program's data. */
const char *revisions_check_out(struct revisions *revisions, const char *revision, whet_error *err);

/* Whether an absolute path leads into the original work tree. */
bool revisions_is_original(const struct revisions *revisions, const char *path);

void revisions_close(struct revisions *revisions);
