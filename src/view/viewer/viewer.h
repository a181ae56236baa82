/* SPDX-License-Identifier: MIT
 * The viewer: one HTML file with a whole call tree and the script that explores it. */
#pragma once

#include "base/output.h"
#include "profile/tree.h"

#define VIEWER_MAX_DATA (UINT64_C(1) << 30)

/* After a failure, nothing has been written. */
bool viewer_write(const struct selection *selection, const char *title, enum tree_root root,
                  struct output *out, whet_error *err);

/* The tree as viewer/data.js reads it. `out` starts empty. */
bool viewer_pack(const struct tree *tree, byte_buffer *out, whet_error *err);
