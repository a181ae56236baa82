/* SPDX-License-Identifier: MIT
 * The options of the public API, which start with their own size. */
#pragma once

#include "base/error.h"

/* Copies `given` into the zeroed `out`. `given` may be NULL, or shorter or longer than `size` if
 * the caller was built against another version. `type` names the struct in messages. */
bool options_read(const void *given, void *out, size_t size, const char *type, whet_error *err);
