/* SPDX-License-Identifier: MIT
 * The order in which LLVM lists a line's call targets, in every format. */
#pragma once

#include "feedback/feedback.h"

/* Walks a body's call targets along with its lines. Start it zeroed for each body, apart from
 * `ranked`, which may be kept and must be freed. */
struct target_walk {
    size_t next;
    VEC(struct feedback_target) ranked;
};

/* Sets `walk->ranked` to the targets of the next line, most frequent first and then by name. */
bool target_walk_next(struct target_walk *walk, const struct feedback_body *body, uint64_t site,
                      whet_error *err);
