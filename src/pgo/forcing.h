/* SPDX-License-Identifier: MIT
 * Makes the baseline build compile afresh, before it is known which compiled files are its own. */
#pragma once

#include "pgo/files/products.h"
#include "pgo/step.h"

/* Call it once the earlier files are listed. `*prelude` gets lines of shell for the build. */
bool forcing_prepare(struct products *products, struct steps *steps, const char **prelude,
                     whet_error *err);

/* After the build: whether make refused the request, being too old for it or having "::" rules for
 * a file. The files are then dated 1970 instead, and the build must be prepared and run again. */
bool forcing_must_repeat(struct products *products, struct steps *steps);

/* The last resort for a build that made no program, when none was named. Returns whether any was
 * dated 1970, so that another build may make it. */
bool forcing_age_programs(struct products *products);
