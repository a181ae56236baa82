/* SPDX-License-Identifier: MIT
 * How a recording stores the functions of runtimes.
 *
 * A function is its name, its arguments and its file, each with a NUL after it; then its start
 * line and its serial (32 bits each); then its language and whether it is compiled (8 bits each).
 * One that a call chain refers to is the end of a KSYMBOL record, where perf reads only the name.
 *
 * The names of generated code follow the trailer: PERF_NAMES_MAGIC, a size (64 bits), and a zstd
 * frame of that size. It holds the number of functions (32 bits), the functions, and to its end
 * the members of each `struct code_name` in their order. */
#pragma once

#include "base/cursor.h"
#include "stream/code_names.h"

#define PERF_NAMES_MAGIC "whet.nm1"

enum {
    PERF_NAMES_HEADER_SIZE = sizeof PERF_NAMES_MAGIC - 1 + 8,
    PERF_NAMES_MAX_SIZE = 1 << 30, /* Before compression. */
};

struct encoder;

/* Leaves the number out. */
void perf_function_encode(struct encoder *e, const struct stream_function *function);

/* `out` borrows from the cursor's bytes. The cursor fails if the function is malformed. */
void perf_function_decode(struct cursor *c, struct stream_function *out);

/* Puts nothing if there are no names. */
void perf_names_encode(struct encoder *e, const struct code_names *names);

/* Fills the empty `out` from the zstd frame at `packed`. The message of a failure has only the
 * cause, and `out` is then empty. */
bool perf_names_decode(const struct cursor *packed, struct code_names *out, whet_error *err);
