/* SPDX-License-Identifier: MIT
 * A list of POSIX extended regular expressions, of which any may match. */
#pragma once

#include <regex.h>

#include "base/listing.h"
#include "base/memory.h"

/* Zeroed, it is empty. */
struct patterns {
    VEC(regex_t) items;
    struct listing texts; /* Quoted, for messages. */
};

bool patterns_add(struct patterns *patterns, const char *text, whet_error *err);
bool patterns_match(const struct patterns *patterns, whet_bytes name);
void patterns_free(struct patterns *patterns);
