/* SPDX-License-Identifier: MIT
 * speedscope's file format, with "sampled" profiles. */
#pragma once

#include "base/output.h"
#include "profile/tree.h"

/* Each process or thread that `root` tells apart is a profile of its own. */
bool speedscope_write(const struct selection *selection, enum tree_root root, struct output *out,
                      whet_error *err);
