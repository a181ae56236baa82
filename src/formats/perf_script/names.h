/* SPDX-License-Identifier: MIT
 * Spells the symbols and modules of perf script text as whet spells the ones in binaries, so
 * that text and recordings merge. */
#pragma once

#include "perf/script/line.h"
#include "profile/profile.h"

typedef VEC(struct profile_frame) profile_frames;

/* Sets `*mapping`, and appends the frames that the line stands for, innermost first: one, unless
 * its symbol lists inlined calls. */
bool script_name_frame(struct profile *profile, const struct script_frame *frame, uint32_t *mapping,
                       profile_frames *out, whet_error *err);
