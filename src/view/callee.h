/* SPDX-License-Identifier: MIT
 * Finds the function that a user names. */
#pragma once

#include "profile/tree.h"

/* Finds a frame of the function that the user calls `name`: a whole name or its end after "::",
 * perhaps followed by "@MODULE". Unless exactly one matches, the error lists the candidates. */
const struct frame *callee_find(const struct tree *tree, const char *name, whet_error *err);
