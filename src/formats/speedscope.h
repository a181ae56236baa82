/* SPDX-License-Identifier: MIT
 * Writes speedscope's JSON file format, with "sampled" profiles. */
#pragma once

#include "base/output.h"
#include "profile/tree.h"

/* If `root` splits the samples by process or thread, each gets its own speedscope profile. */
bool speedscope_write(const struct selection *selection, enum tree_root root, struct output *out,
                      whet_error *err);
