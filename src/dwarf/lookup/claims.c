/* SPDX-License-Identifier: MIT
 * Merges a batch of addresses with the sorted ranges of units. */
#include "dwarf/lookup/claims.h"

#include "base/sort.h"

static bool sort_ranges(struct dwarf_unit_ranges *list, whet_error *err)
{
    struct dwarf_unit_range *ranges = list->all.data;
    if (list->sorted_count == list->all.count)
        return true;
    if (!sort_by_key(ranges, list->all.count, sizeof *ranges, err))
        return false;
    for (size_t i = 0, furthest = 0; i < list->all.count; i++) {
        if (ranges[i].end > ranges[furthest].end)
            furthest = i;
        ranges[i].furthest = furthest;
    }
    list->sorted_count = list->all.count;
    return true;
}

bool dwarf_claims_sort(struct dwarf_claims *claims, whet_error *err)
{
    return sort_ranges(&claims->listed, err) && sort_ranges(&claims->unlisted, err);
}

static bool precedes(const struct dwarf_claim *a, const struct dwarf_claim *b)
{
    if (a->yields != b->yields)
        return b->yields;
    return a->width != b->width ? a->width < b->width : a->unit < b->unit;
}

static void offer(const struct dwarf_unit_range *range, bool is_listed,
                  const struct dwarf_claim *tried, struct dwarf_claim *next)
{
    if (is_listed && (!next->after_first_listed || range->unit < next->after_first_listed))
        next->after_first_listed = range->unit + 1;
    next->has_unlisted |= !is_listed;
    struct dwarf_claim claim = *next;
    claim.width = range->end - range->start;
    claim.unit = range->unit;
    claim.yields =
        !is_listed && next->after_first_listed && range->unit >= next->after_first_listed;
    if (precedes(tried, &claim) && (!next->width || precedes(&claim, next)))
        *next = claim;
}

static void search(const struct dwarf_unit_ranges *list, bool is_listed, const uint64_t *addresses,
                   size_t count, const struct dwarf_claim *tried, struct dwarf_claim *next)
{
    const struct dwarf_unit_range *ranges = list->all.data;
    size_t left =
        sort_count_up_to(ranges, list->sorted_count, sizeof *ranges, addresses[count - 1]);
    /* Both lists are walked downwards, until no earlier range reaches the lowest address. */
    for (size_t first = count; left > 0 && ranges[ranges[left - 1].furthest].end > addresses[0];) {
        const struct dwarf_unit_range *range = &ranges[--left];
        while (first > 0 && addresses[first - 1] >= range->start)
            first--;
        for (size_t i = first; i < count && addresses[i] < range->end; i++)
            offer(range, is_listed, &tried[i], &next[i]);
    }
}

void dwarf_claims_next(const struct dwarf_claims *claims, const uint64_t *addresses, size_t count,
                       const struct dwarf_claim *tried, struct dwarf_claim *next)
{
    memset(next, 0, count * sizeof *next);
    search(&claims->listed, true, addresses, count, tried, next);
    search(&claims->unlisted, false, addresses, count, tried, next);
}

void dwarf_claims_free(struct dwarf_claims *claims)
{
    vec_free(&claims->listed.all);
    vec_free(&claims->unlisted.all);
}
