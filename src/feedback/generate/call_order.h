/* SPDX-License-Identifier: MIT
 * An order of functions in which callers come first, as the compiler visits them when it inlines.
 */
#pragma once

#include "feedback/generate/context_tree.h"

/* Fills `order` with each of the feedback's names. Functions that call each other `cold_count`
 * times or fewer count as unrelated. Within a recursion, the hottest calls decide. */
bool call_order_find(const struct context_tree *tree, const struct feedback *f, uint64_t cold_count,
                     uint32_t *order, whet_error *err);
