/* SPDX-License-Identifier: MIT
 * The places outside the current folder where the build may write. */
#pragma once

#include "pgo/files/tree.h"

/* Finds those that `build`, a line of shell, names: itself, in its scripts, or in the current
 * folder's build file. They need not exist yet. */
bool elsewhere_find(const char *build, struct tree_places *out, whet_error *err);
