/* SPDX-License-Identifier: MIT
 * Which entry of GCC's profile each function of the binary counts towards. */
#pragma once

#include "counts/executed.h"
#include "feedback/gcc/gcc.h"

/* A function's name as the release has it when it reads the profile, before it makes most
 * clones. */
whet_bytes gcc_original_name(unsigned release, whet_bytes name);

/* DWARF names an inlined constructor or destructor by GCC's "unified" variant, C4 or D4, while
 * calls go to the base variant, C2 or D2. `*base` is the base variant of `name`, or else `name`
 * itself. */
bool gcc_base_variant(struct feedback *f, uint32_t name, uint32_t *base, whet_error *err);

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
