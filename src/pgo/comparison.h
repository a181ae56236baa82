/* SPDX-License-Identifier: MIT
 * Measures the builds against one another, and puts the best at the build's path. */
#pragma once

#include "pgo/loop.h"

/* Keeps `binary` as the result's next program, with the shared libraries that are in the tree. */
bool comparison_add(struct loop *loop, const char *binary, whet_error *err);

/* Its name in the output folder. */
const char *comparison_program_name(struct loop *loop, size_t program);

/* Sets the result's `best`. `line` runs the program. */
bool comparison_run(struct loop *loop, const char *line, whet_error *err);

/* Puts one of the result's programs in the tree. */
bool comparison_swap_in(struct loop *loop, size_t program, whet_error *err);
