/* SPDX-License-Identifier: MIT
 * The viewer: one HTML file with all of a selection's samples, and the script that explores them.
 */
#pragma once

#include "view/diff/diff.h"
#include "view/source/source.h"

struct viewer_options {
    const char *title;
    enum tree_root root;
    const struct source_search
        *sources; /* If set, the sampled lines and their neighbours are embedded. */
    const whet_warnings *warnings;
};

/* After a failure, nothing has been written. The selection should have its times and idle waits. */
bool viewer_write(const struct selection *selection, const struct viewer_options *options,
                  struct output *out, whet_error *err);

bool viewer_write_difference(const struct diff *diff, const struct viewer_options *options,
                             struct output *out, whet_error *err);
