/* SPDX-License-Identifier: MIT
 * A selection's weights, counts and shares as people read them. */
#pragma once

#include "base/quantity.h"
#include "profile/select.h"

/* "12.34 ms" or "12.34 MB". Other weights are counts, for a table that names the unit. */
struct quantity quantity_weight(uint64_t weight, struct weight_unit unit);

/* "12.34 ms", "1 sample" or "1,234 events" */
struct quantity quantity_with_unit(uint64_t weight, struct weight_unit unit);

/* These format a selection's numbers, which may have decimals or a sign. */
struct quantity quantity_of_count(const struct selection *s, uint64_t count);
struct quantity quantity_of_weight(const struct selection *s, uint64_t weight);
struct quantity quantity_of_weight_with_unit(const struct selection *s, uint64_t weight);
struct quantity quantity_of_share(const struct selection *s, uint64_t part, uint64_t whole);

/* Whether a number of samples says anything beside the weight. */
static inline bool quantity_has_samples(const struct selection *s)
{
    return s->has_counts && s->unit.kind != UNIT_SAMPLES;
}
