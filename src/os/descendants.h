/* SPDX-License-Identifier: MIT
 * Ends the processes that commands left running, whatever their process groups and sessions. */
#pragma once

#include <sys/types.h>

/* Sends SIGTERM to each descendant of `ancestor` but the caller, so that make can remove a target
 * that is half written, and a second later SIGKILL. It returns when they have ended, or after a few
 * seconds if some cannot be killed. Orphans are found only if `ancestor` is a subreaper. */
void descendants_end(pid_t ancestor);
