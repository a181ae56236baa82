/* SPDX-License-Identifier: MIT
 * A flame graph as one SVG file that needs nothing else. */
#pragma once

#include "base/output.h"
#include "profile/tree.h"

enum {
    FLAME_MIN_WIDTH = 400,
    FLAME_MAX_WIDTH = 100000,
};

struct flame_options {
    const char *title;
    unsigned width; /* In pixels. */
    enum tree_root root;
};

/* Frames too narrow to see are left out. After a failure, nothing has been written. */
bool flame_write_svg(const struct selection *selection, const struct flame_options *options,
                     struct output *out, whet_error *err);
