/* SPDX-License-Identifier: MIT
 * Undoes the one compression around a tar archive: bzip2, xz or zstd. The input itself undoes gzip.
 * It also stops bombs, by the limits in docs/limits.md. */
#pragma once

#include "base/input.h"

/* Whether data that starts with these bytes has one of those compressions. */
bool decompressor_recognizes(whet_bytes start);

/* Data that is not compressed is passed through. `in` must outlive the result. */
struct decompressor *decompressor_open(struct input *in, whet_error *err);
void decompressor_close(struct decompressor *d);
DEFINE_CLEANUP(struct decompressor, decompressor_close)

/* The next part, which is valid until the next call, and empty at the end. Data that is damaged or
 * cut short is a failure. */
bool decompressor_next(struct decompressor *d, whet_bytes *part, whet_error *err);
