/* SPDX-License-Identifier: MIT
 * Where the time goes, as a table or as JSON. */
#pragma once

#include "profile/tree.h"

struct report_options {
    bool lines;          /* A row for each source line instead of each function. */
    const char *callers; /* Rows are the callers of this function; see callee_find(). */
    bool by_total;       /* Sort by total instead of self. */
    size_t limit;        /* Of rows; 0 for all. */
    bool json;
    bool color;
};

/* After a failure, nothing has been written. */
bool report_write(const struct selection *selection, const struct report_options *options,
                  struct output *out, whet_error *err);

/* Finds a frame of the function that the user calls `name`: a whole name or its end after "::",
 * perhaps followed by "@MODULE". Unless exactly one matches, the error lists the candidates. */
const struct frame *callee_find(const struct tree *tree, const char *name, whet_error *err);
