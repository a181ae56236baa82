/* SPDX-License-Identifier: MIT
 * Reads perf script text into a profile. */
#pragma once

#include "base/input.h"
#include "profile/profile.h"

/* Adds the samples with the names that the text gives them; no binary is opened. Without
 * `inline_frames`, a location gets only the function that was really called. */
bool profile_import_script(struct profile *profile, struct input *in, bool inline_frames,
                           const whet_warnings *warnings, whet_error *err);
