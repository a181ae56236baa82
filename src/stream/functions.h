/* SPDX-License-Identifier: MIT
 * Numbers the functions that runtimes run, so that a source frame fits one word. */
#pragma once

#include "base/strings.h"
#include "stream/stream.h"

enum {
    STREAM_MAX_FUNCTIONS = 1 << 22,
    STREAM_MAX_TEXT = 8 << 10, /* Of each text of a function. The rest is cut off. */
};

/* Zeroed, there are none. */
struct stream_functions {
    VEC(struct stream_function) list; /* Number 1 comes first. */

    /* Private. */
    struct strings texts;
    struct table index;
};

/* Finds or adds a copy of the function, whatever its `number`. Past the limit, or for a function
 * without a name, `*number` is 0. */
bool stream_functions_intern(struct stream_functions *functions, struct stream_function function,
                             uint32_t *number, whet_error *err);

void stream_functions_free(struct stream_functions *functions);
