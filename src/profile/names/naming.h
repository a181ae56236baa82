/* SPDX-License-Identifier: MIT
 * Gives a profile's functions the names that views show. Start here to read this folder.
 *
 * Symbols do not name functions well. "parse", "parse.isra.0" and "parse.cold" are one function,
 * which should be one row of a report, while two symbols "flush" may be different functions.
 *
 *   identify.c, find_unsampled.c   When a binary is symbolized: record what tells functions apart.
 *   naming.c                       Cuts clone suffixes, and groups the functions by short name.
 *   match_modules.c                Decides which binaries are builds of the same module.
 *   namesakes.c, suffix_by_*.c     Add suffixes within a group, as in "flush [log.c]".
 *   join_parts.c                   Merges the frames of a function that calls its own part. */
#pragma once

#include "profile/profile.h"

/* Call it once, when every location has its frames. Two profiles that are to be compared are named
 * together, so that a function has one name in both. `count` is 1 or 2. */
bool profiles_name_functions(struct profile *const *profiles, size_t count, whet_error *err);

/* Call it after naming. Where a function calls a part of itself, it makes one frame of the two.
 * Stacks keep their indexes, but can no longer be found by interning. */
bool profile_join_parts(struct profile *profile, whet_error *err);
