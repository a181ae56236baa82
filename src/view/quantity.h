/* SPDX-License-Identifier: MIT
 * Weights, counts and shares as people read them. */
#pragma once

#include "profile/select.h"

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

/* The same four for a selection's numbers, which may have decimals or a sign. */
struct quantity quantity_of_count(const struct selection *s, uint64_t count);
struct quantity quantity_of_weight(const struct selection *s, uint64_t weight);
struct quantity quantity_of_weight_with_unit(const struct selection *s, uint64_t weight);
struct quantity quantity_of_share(const struct selection *s, uint64_t part, uint64_t whole);

/* Whether a number of samples says anything beside the weight. */
static inline bool quantity_has_samples(const struct selection *s)
{
    return s->has_counts && !bytes_is(s->unit, "samples");
}
