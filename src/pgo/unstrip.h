/* SPDX-License-Identifier: MIT
 * Gives symbols back to what a build has stripped, from the copies that were taken as it linked. */
#pragma once

#include "pgo/loop.h"

/* Sets `*out` to a new file in the work folder: the one at `path` as it would be had it not been
 * stripped. `*out` is NULL if it was not stripped, or if a tool has moved its contents since. */
bool unstrip_copy(struct loop *loop, const char *path, const char **out, whet_error *err);

/* Puts such a file in the place of each program and library of the latest build. */
bool unstrip_products(struct loop *loop, whet_error *err);
