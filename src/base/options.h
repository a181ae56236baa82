/* SPDX-License-Identifier: MIT
 * The options of the public API, which start with their own size. */
#pragma once

#include "base/error.h"

/* Copies the caller's options, which may be NULL, older and shorter than ours, or newer and longer,
 * over our zeroed ones. `type` is their name, for messages. */
bool options_read(const void *given, void *out, size_t size, const char *type, whet_error *err);
