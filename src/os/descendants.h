/* SPDX-License-Identifier: MIT
 * Ends the processes that commands left running, whatever their process groups and sessions. */
#pragma once

#include <sys/types.h>

/* Sends SIGTERM to each descendant of `ancestor` but the caller, so that make can remove a half-
 * written target, and a second later SIGKILL. Returns when all have ended, or after five seconds if
 * some cannot be killed. Orphans are found only if `ancestor` is a subreaper. */
void descendants_end(pid_t ancestor);
