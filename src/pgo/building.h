/* SPDX-License-Identifier: MIT
 * Runs the user's build, and checks what it made. */
#pragma once

#include "pgo/loop.h"

/* Sets the loop's binary if it is unknown and a word of the commands names one in the tree. */
void building_find_named_binary(struct loop *loop);

/* With the user's own flags. The binary is known afterwards. */
bool building_make_baseline(struct loop *loop, whet_error *err);

/* With more flags, which must show in the binary. `name` is that of the log. */
bool building_make(struct loop *loop, const char *name, struct build_flags flags, whet_error *err);
