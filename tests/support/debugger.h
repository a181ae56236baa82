/* SPDX-License-Identifier: MIT
 * Every thread's stack as gdb and as whet see it, in one form. */
#pragma once

#include "support/support.h"

/* Fails unless they agree on each frame's address and line, and on the names in stuck.c. The
 * arguments choose the process or the core. Returns whet's, a line for each thread. */
char *check_stacks_against_gdb(const char *whet_arguments, const char *gdb_arguments);
