/* SPDX-License-Identifier: MIT
 * Lets GCC find an instrumented profile from a checkout at another path. */
#pragma once

#include "pgo/step.h"

/* In the profile's folder. GCC runs it by -wrapper. */
#define GCDA_LOCATOR "locate.sh"

/* `profile` is relative to the steps' folder. */
bool gcda_write_locator(struct steps *steps, const char *profile, whet_error *err);
