/* SPDX-License-Identifier: MIT
 * Interns the stack traces of one chunk in a profile. */
#pragma once

#include "formats/jfr/traces.h"

/* `stacks` gets the profile's stack for each of the paths. */
bool jfr_stacks_intern(struct profile *profile, const struct jfr_traces *traces, uint32_t *stacks,
                       whet_error *err);
