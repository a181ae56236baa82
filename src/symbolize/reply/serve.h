/* SPDX-License-Identifier: MIT
 * Serves requests, one to a line, for the stand-ins for addr2line and llvm-symbolizer. */
#pragma once

#include "base/output.h"

/* Where requests come from: `items`, or if there are none, the lines of `fd`. */
struct requests {
    char *const *items;
    size_t count;
    int fd;
    const char *fd_name; /* For messages. */
};

/* Writes the reply to each of the requests, which have no line ending. */
typedef bool serve_batch(void *context, char *const *requests, size_t count, whet_error *err);

/* Lines that are waiting form one batch, and `out` is flushed before waiting for more. */
bool serve(struct requests requests, serve_batch *answer, void *context, struct output *out,
           whet_error *err);
