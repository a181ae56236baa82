/* SPDX-License-Identifier: MIT
 * Compresses a whole buffer. */
#pragma once

#include "base/memory.h"

/* Appends one gzip member. */
bool gzip_append(byte_buffer *out, const byte_buffer *plain, whet_error *err);
