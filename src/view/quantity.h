/* SPDX-License-Identifier: MIT
 * Weights, counts and shares as people read them. */
#pragma once

#include "base/bytes.h"

struct quantity {
    char text[64];
};

/* "1,234,567" */
struct quantity quantity_count(uint64_t count);

/* "12.34 ms" or "12.34 MB". Other weights are counts, for a table that names the unit. */
struct quantity quantity_weight(uint64_t weight, whet_bytes unit);

/* "12.34 ms", "1 sample" or "1,234 events" */
struct quantity quantity_with_unit(uint64_t weight, whet_bytes unit);

/* "12.34%" */
struct quantity quantity_share(uint64_t part, uint64_t whole);
