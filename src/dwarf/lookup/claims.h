/* SPDX-License-Identifier: MIT
 * Which units claim an address, and in what order they are tried.
 *
 * A unit claims the addresses in its ranges. Ranges overlap when a linker merges functions, and
 * when one unit's low and high pc enclose other units. The narrower range is tried first, and then
 * the earlier unit. But a unit that .debug_aranges omits yields to any earlier unit that it lists.
 * So a listed unit's answer is final without reading, or inflating, the units after it. */
#pragma once

#include "base/memory.h"

struct dwarf_unit_range {
    uint64_t start, end;
    uint64_t unit;   /* Its offset. */
    size_t furthest; /* The index of the range that ends last, among those up to this one. */
};

struct dwarf_unit_ranges {
    VEC(struct dwarf_unit_range) all;
    size_t sorted_count; /* Later ones are not searched yet. */
};

/* Zeroed, it is empty. */
struct dwarf_claims {
    struct dwarf_unit_ranges listed, unlisted;
};

struct dwarf_claim {
    uint64_t width; /* Of the range. 0 means no claim, which sorts first. */
    uint64_t unit;
    bool yields;

    /* Of the address: 1 more than the earliest listed unit that claims it, or 0; and whether any
     * unlisted unit claims it. */
    uint64_t after_first_listed;
    bool has_unlisted;
};

/* Makes the ranges that have been added count. */
bool dwarf_claims_sort(struct dwarf_claims *claims, whet_error *err);

/* Sets `next[i]` to the claim on `addresses[i]` that follows `tried[i]`, or to no claim. There is
 * at least one address, and they ascend. */
void dwarf_claims_next(const struct dwarf_claims *claims, const uint64_t *addresses, size_t count,
                       const struct dwarf_claim *tried, struct dwarf_claim *next);

void dwarf_claims_free(struct dwarf_claims *claims);
