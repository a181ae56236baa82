/* SPDX-License-Identifier: MIT
 * Gives a profile's functions the names that views show: one name for all pieces and copies of a
 * definition in the source, and different names for different ones. */
#pragma once

#include "profile/profile.h"

/* Call it once, when every location has its frames. Two profiles that are to be compared are named
 * together, so that a function has one name in both. `count` is 1 or 2. */
bool profiles_name_functions(struct profile *const *profiles, size_t count, whet_error *err);

/* Afterwards: where a function calls a part of itself, makes one frame of the two. Stacks keep
 * their indexes, but can no longer be found by interning. */
bool profile_join_parts(struct profile *profile, whet_error *err);
