/* SPDX-License-Identifier: MIT
 * Reads an options struct that an older or newer caller laid out. */
#include "base/options.h"

#include <string.h>

bool options_read(const void *given, void *out, size_t size, const char *type, whet_error *err)
{
    if (!given)
        return true;
    size_t given_size = *(const size_t *)given;
    if (given_size < sizeof given_size)
        return error_set(err, WHET_MALFORMED, "%s: its size is not set", type);
    for (size_t i = size; i < given_size; i++)
        if (((const uint8_t *)given)[i])
            return error_set(err, WHET_UNSUPPORTED, "%s: byte %zu is of a later version's option",
                             type, i);
    memcpy(out, given, MIN(given_size, size));
    return true;
}
