/* SPDX-License-Identifier: MIT
 * Makes the baseline build compile afresh, before it is known which compiled files are its own. */
#pragma once

#include "pgo/products.h"
#include "pgo/step.h"

/* Call it once the earlier files are listed. `*prelude` gets lines of shell for the build. */
bool forcing_prepare(struct products *products, struct steps *steps, const char **prelude,
                     whet_error *err);

/* After a failed build: whether make refused the added rule for a file that has "::" rules. That
 * file is then dated 1970 instead, and the build should be prepared and run again. */
bool forcing_avoid_conflict(struct products *products, const char *log_path);
