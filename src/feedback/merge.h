/* SPDX-License-Identifier: MIT
 * Sums profiles. */
#pragma once

#include "feedback/feedback.h"

/* Adds `from`, times `weight`, to `into`, which keeps nothing of `from`. If either has hashed
 * names, the sum has. `from` is left fit only to be freed. `name` is that of its file, for
 * messages. Profiles of different kinds are WHET_UNSUPPORTED. */
bool feedback_merge(struct feedback *into, struct feedback *from, uint64_t weight, const char *name,
                    const whet_warnings *warnings, whet_error *err);

/* Whether two profiles have contexts and probes alike. `verb` says what they are wanted for. */
bool feedback_check_alike(const struct feedback *a, const struct feedback *b, const char *name_b,
                          const char *verb, whet_error *err);
