/* SPDX-License-Identifier: MIT
 * Finds the one function that a user means by a name. */
#pragma once

#include "profile/tree.h"

/* A frame of that function. `name` is a whole name or else its end after "::", either of them
 * perhaps followed by "@MODULE". WHET_NOT_FOUND lists the candidates. */
const struct frame *callee_find(const struct tree *tree, const char *name, whet_error *err);
