/* SPDX-License-Identifier: MIT
 * Adds one profile to another, so that parts of the input can be read side by side. */
#pragma once

#include "profile/profile.h"

/* Every location of `from` must have its frames, and it must not be from pprof. The result is the
 * same as if its input had been read into `into`. */
bool profile_merge(struct profile *into, const struct profile *from, whet_error *err);
