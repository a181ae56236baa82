/* SPDX-License-Identifier: MIT
 * Starts a command in two steps, so that events can be attached before its first instruction. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* Any member may be zero. The command inherits from the caller what is not given. */
struct launch_options {
    const char *program;      /* To run in place of argv[0]. */
    char *const *environment; /* Ends in NULL. The program is looked up in its PATH. */
    const char *folder;       /* To run in. */
    const int *standard_fds;  /* Three: input, output and error. The caller keeps them. */
};

struct launch {
    pid_t pid;
    const char *program;
    bool released; /* launch_release() has been called. */
    int channel;   /* Private. */
};

/* As fork(), but the parent and the child each get one end of a socket in `*channel`. */
pid_t launch_fork(int *channel);

/* Forks a child that waits for launch_release(). The child keeps the caller's descriptors, limits
 * and signal settings as they are at this call. `options` may be NULL. */
bool launch_prepare(struct launch *launch, char *const *argv, const struct launch_options *options,
                    whet_error *err);

/* Lets the child run its program. A missing program or folder is WHET_NOT_FOUND. */
bool launch_release(struct launch *launch, whet_error *err);

/* Waits for the child to end, and returns its status as waitpid() gives it. A child that was never
 * released ends without running anything. */
int launch_wait(struct launch *launch);
