/* SPDX-License-Identifier: MIT
 * How LLVM spells and orders the parts of a profile wherever it writes them. */
#pragma once

#include "base/output.h"
#include "feedback/feedback.h"

/* "3", or "3.1" with a discriminator. */
void spell_site(struct output *out, uint64_t site);

void spell_indent(struct output *out, size_t width);

/* Replaces the contents of `out` with the function's name, or with its context, as in
 * "main:3 @ parse:1.2 @ next". */
bool spell_function(const struct feedback *f, const struct feedback_function *function,
                    byte_buffer *out, whet_error *err);

/* Walks a body's call targets along with its lines. Start it zeroed for each body, apart from
 * `ranked`, which may be kept and must be freed. */
struct target_walk {
    size_t next;
    VEC(struct feedback_target) ranked;
};

/* Sets `walk->ranked` to the targets of the next line, most frequent first and then by name. */
bool target_walk_next(struct target_walk *walk, const struct feedback_body *body, uint64_t site,
                      whet_error *err);
