/* SPDX-License-Identifier: MIT
 * Reads a Flight Recorder file into a profile. */
#pragma once

#include "base/input.h"
#include "formats/load.h"

/* Adds every type of event that can be shown, with its count and its rank as an answer to
 * `options->event`. Only the highest ranked events are sure to have their stacks. */
bool profile_import_jfr(struct profile *profile, struct input *in,
                        const struct load_options *options, whet_error *err);
