/* SPDX-License-Identifier: MIT
 * Reads a Flight Recorder file into a profile. */
#pragma once

#include "base/input.h"
#include "formats/load.h"

/* Every type of event that can be shown is added with its count, and ranked as an answer to
 * `options->event`. Only those that will be shown are sure to have their stacks. */
bool profile_import_jfr(struct profile *profile, struct input *in,
                        const struct load_options *options, whet_error *err);
