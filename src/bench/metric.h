/* SPDX-License-Identifier: MIT
 * Finds the number that a command printed, for a criterion that has a pattern. */
#pragma once

#include <regex.h>

#include "bench/bench.h"

/* Free the result with regfree(). */
bool metric_compile(const char *pattern, regex_t *out, whet_error *err);

struct printed {
    double value;
    const char *scale; /* Static: what scales the number, such as "ms" or "k", or else "". */
};

/* The number at the last match in `text`, whose lines end in CR or LF, or NAN if nothing matches.
 * A NUL must follow the text, which is overwritten. A match without a plain positive number is an
 * error, whose message continues "COMMAND ". */
bool metric_find(const regex_t *pattern, char *text, size_t size, struct printed *out,
                 whet_error *err);
