/* SPDX-License-Identifier: MIT
 * Which entry of GCC's profile each function of the binary counts towards. */
#pragma once

#include "counts/executed.h"
#include "feedback/gcc/gcc.h"

/* A name as the release has it when it reads the profile, which is before it makes most clones. */
whet_bytes gcc_original_name(unsigned release, whet_bytes name);

/* The outermost scope of a function's instructions, or NULL. */
const struct site_scope *gcc_own_scope(const struct sites *sites,
                                       const struct code_function *function);

/* The original name of a function of the binary. */
whet_bytes gcc_function_name(unsigned release, const struct sites *sites,
                             const struct code_function *function);

/* Sets `bodies`, by the function's number, for those that ran and have source lines. Clones share a
 * body. Of unrelated functions that GCC cannot tell apart, only the hottest gets one. */
bool gcc_add_functions(struct gcc_profile *profile, struct sites *sites,
                       const struct executed *executed, struct feedback_body **bodies,
                       whet_error *err);
