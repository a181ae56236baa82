/* SPDX-License-Identifier: MIT
 * Compresses and inflates whole buffers. */
#pragma once

#include "base/memory.h"

enum gzip_level {
    GZIP_FASTEST = 1,
    GZIP_FAST = 2,
};

/* Appends one gzip member. */
bool gzip_append(byte_buffer *out, const byte_buffer *plain, enum gzip_level level,
                 whet_error *err);

/* The size that a gzip file's last member claims to hold, less any multiple of 4 GiB. */
uint32_t gzip_claimed_size(whet_bytes stored);

/* Fills the empty `out` if `stored` is exactly one sound member. `*is_done` tells whether it was.
 */
bool gzip_inflate(whet_bytes stored, byte_buffer *out, bool *is_done, whet_error *err);
