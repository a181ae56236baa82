/* SPDX-License-Identifier: MIT
 * Serves requests, one to a line, for the stand-ins for addr2line and llvm-symbolizer. */
#pragma once

#include "base/output.h"

/* Writes the reply to each of the requests, which have no line ending. */
typedef bool serve_batch(void *context, char *const *requests, size_t count, whet_error *err);

/* Answers `requests`, or if `count` is 0, the lines of standard input. Lines that are waiting form
 * one batch, and `out` is flushed before waiting for more. */
bool serve(char *const *requests, size_t count, serve_batch *answer, void *context,
           struct output *out, whet_error *err);
