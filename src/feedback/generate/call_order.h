/* SPDX-License-Identifier: MIT
 * Orders functions with callers first, as the compiler visits them when it inlines. */
#pragma once

#include "feedback/generate/context_tree.h"

/* Fills `order` with all of the feedback's names. Calls with a count of `cold_count` or less are
 * ignored. Among mutually recursive functions, the hottest calls decide. */
bool call_order_find(const struct context_tree *tree, const struct feedback *f, uint64_t cold_count,
                     uint32_t *order, whet_error *err);
