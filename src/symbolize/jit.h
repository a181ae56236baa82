/* SPDX-License-Identifier: MIT
 * Names for generated code, from the perf-PID.map that a runtime writes (Linux's
 * tools/perf/Documentation/jit-interface.txt): lines of start, size and name. */
#pragma once

#include "symbolize/answer.h"

/* Gives the ascending `addresses` their symbols in the zeroed `answers`, with names in `arena`. Of
 * entries that overlap, the later wins, as code gets replaced. Anyone may write to /tmp, so a map
 * is refused unless this user or root owns it. If there is no map to use, `absent` says why. */
bool jit_lookup(const char *path, const uint64_t *addresses, size_t count, struct answer *answers,
                struct arena *arena, const whet_warnings *warnings, whet_error *absent,
                whet_error *err);
