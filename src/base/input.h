/* SPDX-License-Identifier: MIT
 * A stream that the user named: a file, a pipe or standard input, gzipped or not. It is read into a
 * reused buffer, because mapped pages would count as our memory. */
#pragma once

#include "base/memory.h"

enum {
    INPUT_MAX_LINE = 1 << 26,
};

/* "-" is standard input. */
struct input *input_open(const char *path, whet_error *err);
void input_close(struct input *in);
DEFINE_CLEANUP(struct input, input_close)

/* The path, or "standard input". */
const char *input_name(const struct input *in);

/* The next `size` bytes, or all that are left, without consuming them. Valid until a read. */
bool input_peek(struct input *in, size_t size, whet_bytes *out, whet_error *err);

/* Reads until `size` bytes or the end; `*got` tells which. */
bool input_read(struct input *in, void *out, size_t size, size_t *got, whet_error *err);

/* Inflates a gzipped file at once if it holds at most `most` bytes, which is three times as fast
 * as streaming. Later reads give the same either way. Nothing may have been consumed. */
bool input_inflate_whole(struct input *in, size_t most, whet_error *err);

/* Moves the whole input to the empty `out`. Nothing may have been consumed. It stops once it has
 * `most` bytes or more. */
bool input_read_all(struct input *in, size_t most, byte_buffer *out, whet_error *err);

/* The next line without its LF or CRLF, and the first without its UTF-8 byte order mark. It is
 * valid until the next call. False at the end, and after a failure, which input_check() reports. */
bool input_next_line(struct input *in, whet_bytes *line);
bool input_check(const struct input *in, whet_error *err);

/* The number of the line that input_next_line() gave last, from 1. */
uint64_t input_line_number(const struct input *in);

/* Whether the input ended inside its gzip data. What came before the cut has been delivered. */
bool input_was_cut(const struct input *in);

/* A descriptor for file_read_at() over the whole input, or -1. The input owns the descriptor. A
 * pipe or a gzipped file is first copied to a temporary file. Nothing may have been consumed. */
int input_seekable(struct input *in, whet_error *err);

/* A regular file that is not gzipped. The input owns the descriptor. */
struct input_file {
    int fd;
    uint64_t size; /* 0 if the input is no such file, or does not tell its size. */
};

struct input_file input_plain_file(struct input *in);

/* Goes back to the start. As for input_seekable(), the first call must precede any consuming. */
bool input_rewind(struct input *in, whet_error *err);

/* Goes on with the contents of the file `whole`, from its start. The caller keeps the descriptor.
 */
bool input_replace(struct input *in, int whole, whet_error *err);

/* How many bytes have been read from the file, before any gzip is undone; 0 for a pipe. */
uint64_t input_stored_offset(const struct input *in);
