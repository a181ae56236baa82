/* SPDX-License-Identifier: MIT
 * The finished files of a rotation: runs the user's command for each, and deletes the oldest.
 *
 * A file is deleted only if whet wrote it and it is unchanged, if it is not waiting for its
 * command, and if no process of that command is left, even one that an earlier recorder started. */
#pragma once

#include <limits.h>
#include <signal.h>

#include "base/memory.h"
#include "record/sources/options.h"

enum {
    SHELF_STAMP_SIZE = 16, /* A finished file's name ends in a dot and this many digits. */
    SHELF_MOST_COMMANDS = 8,
};

/* Set the first four members, and zero the rest. The caller must have one thread, and no other
 * children. */
struct shelf {
    const struct record_options *options;
    const whet_warnings *warnings;
    const char *output;    /* The absolute path that the files' names begin with. */
    sigset_t command_mask; /* The signals that are blocked in a command. */

    size_t running; /* How many commands. */

    /* Private. */
    VEC(struct shelved_file) files; /* Oldest first. */
    bool was_behind;
};

/* Adds the marked files that earlier recorders have left. Call it first. */
bool shelf_add_earlier(struct shelf *shelf, whet_error *err);

/* Adds a file that has just been finished. */
bool shelf_add(struct shelf *shelf, const char stamp[static SHELF_STAMP_SIZE], whet_error *err);

/* Deals with the commands that have ended, starts others, and deletes files. It waits for nothing.
 * Call it after adding files, and at each SIGCHLD. */
void shelf_tend(struct shelf *shelf);

void shelf_free(struct shelf *shelf);
