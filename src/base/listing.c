/* SPDX-License-Identifier: MIT
 * Lists in messages. */
#include "base/listing.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    MAX_ITEMS = 10,
};

void listing_add(struct listing *listing, const char *format, ...)
{
    listing->count++;
    if (listing->full)
        return;
    char item[256];
    va_list args;
    va_start(args, format);
    vsnprintf(item, sizeof item, format, args);
    va_end(args);
    size_t used = strlen(listing->text), left = sizeof listing->text - used;
    listing->full = listing->count > MAX_ITEMS || strlen(item) + sizeof ", , ..." > left;
    snprintf(listing->text + used, left, "%s%s", used ? ", " : "", listing->full ? "..." : item);
}
