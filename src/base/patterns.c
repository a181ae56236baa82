/* SPDX-License-Identifier: MIT
 * Compiles and matches regular expressions. */
#include "base/patterns.h"

bool patterns_add(struct patterns *patterns, const char *text, whet_error *err)
{
    if (!vec_reserve(&patterns->items, 1, err))
        return false;
    regex_t *pattern = &patterns->items.data[patterns->items.count];
    int code = regcomp(pattern, text, REG_EXTENDED | REG_NOSUB);
    if (code != 0) {
        char cause[128];
        regerror(code, pattern, cause, sizeof cause);
        return error_set(err, WHET_MALFORMED, "'%s' is not a regular expression: %s", text, cause);
    }
    patterns->items.count++;
    listing_add(&patterns->texts, "'%s'", text);
    return true;
}

void patterns_free(struct patterns *patterns)
{
    for (size_t i = 0; i < patterns->items.count; i++)
        regfree(&patterns->items.data[i]);
    vec_free(&patterns->items);
}

bool patterns_match(const struct patterns *patterns, whet_bytes name)
{
    for (size_t i = 0; i < patterns->items.count; i++) {
        regmatch_t range = {0, (regoff_t)name.size};
        if (regexec(&patterns->items.data[i], (const char *)name.data, 1, &range, REG_STARTEND) ==
            0)
            return true;
    }
    return false;
}
