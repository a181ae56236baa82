/* SPDX-License-Identifier: MIT
 * Gives a profile's addresses their names. */
#pragma once

#include "elf/search/locate.h"
#include "profile/profile.h"

/* Gives at least one frame to each location that has none. Code without a symbol is named after its
 * binary, as "[libfoo.so]", or else "[unknown]". A warning gives the share of such samples, the
 * cause and the fix. Without `inline_frames`, a location gets only the function that was really
 * called, and none that were inlined into it. */
bool profile_symbolize(struct profile *profile, const struct elf_search *search, bool inline_frames,
                       struct pool *pool, const whet_warnings *warnings, whet_error *err);
