/* SPDX-License-Identifier: MIT
 * The viewer: one HTML file with a whole call tree and the script that explores it. */
#pragma once

#include "profile/tree.h"

/* After a failure, nothing has been written. */
bool viewer_write(const struct selection *selection, const char *title, enum tree_root root,
                  struct output *out, whet_error *err);

/* Packs the tree as data.js reads it. `out` starts empty. */
bool viewer_pack(const struct tree *tree, byte_buffer *out, whet_error *err);
