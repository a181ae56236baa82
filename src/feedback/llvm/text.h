/* SPDX-License-Identifier: MIT
 * LLVM's text format for sample profiles (Clang's user manual, "Sample Profile Text Format"). */
#pragma once

#include "base/input.h"
#include "base/output.h"
#include "feedback/feedback.h"

/* The format has no room for the symbol list, nor for the flags `partial` and `flow_sensitive`. */
bool feedback_write_text(const struct feedback *f, struct output *out, whet_error *err);

/* Fills an empty profile. What is listed twice is summed. */
bool feedback_read_text(struct feedback *f, struct input *in, whet_error *err);

/* The frames of a context such as "main:3 @ next", outermost first. */
struct text_frames {
    whet_bytes rest;
    bool failed; /* The context is malformed, as when a frame that calls another lacks its site. */
};

bool text_frames_next(struct text_frames *it, whet_bytes *name, uint64_t *site);

/* Why a non-empty line cannot be part of a text profile, as a message; NULL if it can be. */
const char *text_line_flaw(whet_bytes line);

/* Writes a site as "3", or as "3.1" with a discriminator. */
void text_write_site(struct output *out, uint64_t site);

void text_write_indent(struct output *out, size_t width);

/* Replaces the contents of `out` with the function's name, or with its context, as in
 * "main:3 @ parse:1.2 @ next". */
bool text_of_function(const struct feedback *f, const struct feedback_function *function,
                      byte_buffer *out, whet_error *err);
