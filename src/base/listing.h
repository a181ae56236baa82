/* SPDX-License-Identifier: MIT
 * A list for a message, such as "a, b, c, ...". It keeps the first few items and counts all. */
#pragma once

#include "base/error.h"

/* A zeroed listing is empty. */
struct listing {
    char text[640];
    size_t count;
    bool full;
};

PRINTF(2) void listing_add(struct listing *listing, const char *format, ...);
