/* SPDX-License-Identifier: MIT
 * Finds and ends the descendants of processes, whatever their process groups and sessions. */
#pragma once

#include "os/system.h"

/* Appends the live descendants of the processes in `list` that it lacks, parents before children.
 * The caller and its own descendants are left out. */
bool descendants_append(id_list *list, whet_error *err);

/* Appends the children of a process, or nothing if it has gone. */
bool descendants_children(pid_t parent, id_list *list, whet_error *err);

/* Sends SIGTERM to each descendant of `ancestor` but the caller, so that make can remove a half-
 * written target, and a second later SIGKILL. Returns when all have ended, or after five seconds if
 * some cannot be killed. Orphans are found only if `ancestor` is a subreaper. The members of
 * `asked_group`, if that is not 0, have had SIGTERM already and get no second one. */
void descendants_end(pid_t ancestor, pid_t asked_group);
