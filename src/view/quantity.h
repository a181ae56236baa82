/* SPDX-License-Identifier: MIT
 * A selection's weights, counts and shares as people read them. */
#pragma once

#include "base/quantity.h"
#include "profile/select.h"

/* "12.34 ms", "1 sample" or "1,234 events" */
struct quantity quantity_with_unit(uint64_t weight, struct weight_unit unit);

/* These format a selection's numbers, which may have decimals or a sign. quantity_of_weight() names
 * only units of time and size, so a table of other weights must name the unit itself. */
struct quantity quantity_of_count(const struct selection *s, uint64_t count);
struct quantity quantity_of_weight(const struct selection *s, uint64_t weight);
struct quantity quantity_of_weight_with_unit(const struct selection *s, uint64_t weight);
struct quantity quantity_of_share(const struct selection *s, uint64_t part, uint64_t whole);

/* Says which idle waits the selection leaves out. */
struct listing quantity_describe_idle(const struct selection *s);

/* Whether the count of samples is known, and is not just the weight again. */
static inline bool quantity_has_samples(const struct selection *s)
{
    return s->has_counts && s->unit.kind != UNIT_SAMPLES;
}
