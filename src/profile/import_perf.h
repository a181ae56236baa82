/* SPDX-License-Identifier: MIT
 * Reads perf.data into a profile. */
#pragma once

#include "base/input.h"
#include "elf/locate.h"
#include "profile/profile.h"

/* Whether an input that starts with these bytes, 8 or more, is perf.data. */
bool profile_is_perf_data(whet_bytes start);

/* Adds the recording's samples, with addresses for profile_symbolize() to name. Stack copies are
 * unwound, and with `stitch` those that are too short are finished from the thread's other samples.
 * Every event of the recording is added, in its order, also one without samples. */
bool profile_import_perf(struct profile *profile, struct input *in, const struct elf_search *search,
                         bool stitch, const whet_warnings *warnings, whet_error *err);
