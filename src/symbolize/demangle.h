/* SPDX-License-Identifier: MIT
 * Names for people from those of C++ (Itanium ABI) and Rust (legacy and v0). */
#pragma once

#include "base/bytes.h"
#include "base/memory.h"

enum {
    DEMANGLE_MAX_INPUT = 8 << 10,
    DEMANGLE_MAX_OUTPUT = 256 << 10,
};

static inline bool is_mangled(whet_bytes name)
{
    return bytes_starts_with(name, "_Z") || bytes_starts_with(name, "_R");
}

/* Sets `*out` to the function's name without return type, argument list or Rust hash; "@plt" stays.
 * It is `name` itself if that is not mangled, not valid or over a limit, and otherwise lies in
 * `scratch`. */
bool demangle(whet_bytes name, byte_buffer *scratch, whet_bytes *out, whet_error *err);
