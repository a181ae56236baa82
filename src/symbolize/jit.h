/* SPDX-License-Identifier: MIT
 * Names for generated code, from the perf-PID.map that a runtime writes (Linux's
 * tools/perf/Documentation/jit-interface.txt): lines of start, size and name. */
#pragma once

#include "symbolize/answer.h"

/* Fills the zeroed `answers` with symbols for the ascending `addresses`, with names in `arena`.
 * Where entries overlap the later one wins, since code gets replaced. Anyone may write to /tmp, so
 * a map is refused unless this user or root owns it. If there is no map to use, `absent` says
 * why. */
bool jit_lookup(const char *path, const uint64_t *addresses, size_t count, struct answer *answers,
                struct arena *arena, const whet_warnings *warnings, whet_error *absent,
                whet_error *err);
