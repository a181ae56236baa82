/* SPDX-License-Identifier: MIT
 * Counts and shares as people read them. */
#pragma once

#include "base/bytes.h"

struct quantity {
    char text[64];
};

/* "1,234,567" */
struct quantity quantity_count(uint64_t count);

/* "12.34" and the suffix, for the value 1234. */
struct quantity quantity_hundredths(uint64_t value, const char *suffix);

/* "512 B", "3.4 KiB" or "120 MiB". */
struct quantity quantity_size(uint64_t bytes);

/* "12.34%" */
struct quantity quantity_share(uint64_t part, uint64_t whole);

/* Whatever does not fit is cut off. */
void quantity_append(struct quantity *q, whet_bytes text);
