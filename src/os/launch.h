/* SPDX-License-Identifier: MIT
 * Starts a command in two steps, so that events can be attached to it before its first instruction.
 */
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct launch {
    pid_t pid;
    const char *program;
    bool released;
    int channel; /* Private. */
};

/* Forks a process that waits. It keeps our descriptors, limits and signal settings as they are now.
 */
bool launch_prepare(struct launch *launch, char *const *argv, bool may_be_traced, whet_error *err);

/* Lets it run its program. WHET_NOT_FOUND if there is none of that name. */
bool launch_release(struct launch *launch, whet_error *err);

/* Waits for it to end, and returns its status as a shell would: 128 plus the signal if one killed
 * it. A process that was never released ends without running anything. */
int launch_wait(struct launch *launch);
