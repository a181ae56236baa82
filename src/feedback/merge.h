/* SPDX-License-Identifier: MIT
 * Sums profiles. */
#pragma once

#include "feedback/feedback.h"

/* Adds `from`, times `weight`, to `into`, which borrows nothing from it. If either has hashed
 * names, so has the sum. Afterwards `from` may only be freed. `name` names its file in messages. It
 * fails as feedback_check_alike() does. */
bool feedback_merge(struct feedback *into, struct feedback *from, uint64_t weight, const char *name,
                    const whet_warnings *warnings, whet_error *err);

/* Fails with WHET_UNSUPPORTED if only one of two profiles has contexts, or only one has probes.
 * `verb`, such as "merge", is for the message. */
bool feedback_check_alike(const struct feedback *a, const struct feedback *b, const char *name_b,
                          const char *verb, whet_error *err);
