/* SPDX-License-Identifier: MIT
 * The porter is the child process that tends the finished files of a rotation (shelf.h), so that no
 * command or slow disk can hold up the recorder.
 *
 * It starts before the recorder changes its own priority, limits and signals, so commands inherit
 * none of that. It has a session of its own and blocks all signals, since the signal that ends a
 * recording must not keep the last file from being handed on. It ends once the recorder has ended
 * and no command is left. */
#pragma once

#include "record/rotation/shelf.h"

/* Zeroed, there is no porter. */
struct porter {
    pid_t pid;
    int channel;
};

/* Forks, so the caller must have one thread. `warnings` is called in the child. The commands'
 * standard output is the caller's standard error. */
bool porter_start(struct porter *porter, const struct record_options *options,
                  const whet_warnings *warnings, whet_error *err);

/* The porter touches no file before this call. `output` is an absolute path. These two never wait,
 * and are false if the porter is gone or far behind. */
bool porter_begin(const struct porter *porter, const char output[static PATH_MAX]);
bool porter_give(const struct porter *porter, const char stamp[static SHELF_STAMP_SIZE]);

/* Waits until the commands have ended. */
void porter_end(struct porter *porter);
