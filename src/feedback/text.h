/* SPDX-License-Identifier: MIT
 * LLVM's text format for sample profiles (Clang's user manual, "Sample Profile Text Format"). */
#pragma once

#include "base/output.h"
#include "feedback/feedback.h"

/* The format has no room for the symbol list, nor for the flags `partial` and `flow_sensitive`. */
bool feedback_write_text(const struct feedback *f, struct output *out, whet_error *err);
