/* SPDX-License-Identifier: MIT
 * Names for generated code, from the perf-PID.map that a runtime writes (Linux's
 * tools/perf/Documentation/jit-interface.txt): lines of start, size and name. */
#pragma once

#include "symbolize/module.h"

/* Gives symbols to the lookup's zeroed answers. Where entries overlap the later one wins, since
 * code gets replaced. Anyone may write to /tmp, so a map is refused unless this user or root owns
 * it. If there is no map to use, `lookup->absent` says why. */
bool jit_lookup(struct module_lookup *lookup, const char *path, whet_error *err);
