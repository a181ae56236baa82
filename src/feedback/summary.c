/* SPDX-License-Identifier: MIT
 * Ranks the counts of all lines: small counts in a histogram, and the few large ones by sorting. */
#include "feedback/summary.h"

#include "base/sort.h"
#include "feedback/reshape.h"

enum {
    SMALL_COUNTS = 1 << 14,
};

static const uint32_t cutoffs[] = {10000,  100000, 200000, 300000, 400000, 500000, 600000, 700000,
                                   800000, 900000, 950000, 990000, 999000, 999900, 999990, 999999};

struct ranking {
    uint64_t *frequency; /* How many lines have each small count. */
    size_t small_left;
    VEC(uint64_t) large;
};

static bool rank(struct ranking *r, uint64_t count, struct feedback_summary *out, whet_error *err)
{
    out->lines++;
    out->total = saturating_add(out->total, count);
    out->max_count = MAX(out->max_count, count);
    if (count >= SMALL_COUNTS)
        return vec_push(&r->large, err, count);
    r->frequency[count]++;
    return true;
}

static bool rank_body(struct ranking *r, const struct feedback_body *body,
                      struct feedback_summary *out, whet_error *err)
{
    for (size_t i = 0; i < body->lines.count; i++)
        if (!rank(r, body->lines.data[i].count, out, err))
            return false;
    for (size_t i = 0; i < body->callees.count; i++) {
        const struct feedback_body *callee = body->callees.data[i].body;
        if (!(callee->attributes & FEEDBACK_DUPLICATED_INTO_BASE) &&
            !rank_body(r, callee, out, err))
            return false;
    }
    return true;
}

/* Takes all the lines that have the highest count left, and returns how many they are. */
static uint64_t take_highest(struct ranking *r, uint64_t *count)
{
    if (r->large.count) {
        size_t before = r->large.count;
        *count = r->large.data[before - 1];
        while (r->large.count && r->large.data[r->large.count - 1] == *count)
            r->large.count--;
        return before - r->large.count;
    }
    while (r->small_left > 1 && !r->frequency[r->small_left - 1])
        r->small_left--;
    *count = --r->small_left;
    return r->frequency[*count];
}

static bool fill_entries(struct ranking *r, struct feedback_summary *out, whet_error *err)
{
    if (!sort_by_key(r->large.data, r->large.count, sizeof *r->large.data, err))
        return false;
    struct summary_entry entry = {0};
    unsigned __int128 sum = 0;
    for (; out->entry_count < COUNT_OF(cutoffs); out->entries[out->entry_count++] = entry) {
        entry.cutoff = cutoffs[out->entry_count];
        while (sum < (unsigned __int128)out->total * entry.cutoff / SUMMARY_SCALE) {
            uint64_t lines = take_highest(r, &entry.min_count);
            sum += (unsigned __int128)entry.min_count * lines;
            entry.lines += lines;
        }
    }
    return true;
}

static bool summarize(const struct feedback *f, struct feedback_summary *out, whet_error *err)
{
    *out = (struct feedback_summary){0};
    AUTO_FREE uint64_t *frequency = heap_new(uint64_t, SMALL_COUNTS, err);
    struct ranking r = {.frequency = frequency, .small_left = SMALL_COUNTS};
    bool ok = frequency;
    for (size_t i = 0; ok && i < f->functions.count; i++) {
        const struct feedback_function *function = f->functions.data[i];
        if (function->removed)
            continue;
        out->functions++;
        out->max_head = MAX(out->max_head, function->body.head);
        ok = rank_body(&r, &function->body, out, err);
    }
    ok = ok && fill_entries(&r, out, err);
    vec_free(&r.large);
    return ok;
}

bool summary_of_counts(const uint64_t *counts, size_t count, struct feedback_summary *out,
                       whet_error *err)
{
    *out = (struct feedback_summary){0};
    AUTO_FREE uint64_t *frequency = heap_new(uint64_t, SMALL_COUNTS, err);
    struct ranking r = {.frequency = frequency, .small_left = SMALL_COUNTS};
    bool ok = frequency;
    for (size_t i = 0; ok && i < count; i++)
        ok = rank(&r, counts[i], out, err);
    ok = ok && fill_entries(&r, out, err);
    vec_free(&r.large);
    return ok;
}

bool feedback_summarize(const struct feedback *f, struct feedback_summary *out, whet_error *err)
{
    if (!f->context_sensitive)
        return summarize(f, out, err);
    struct feedback summed = {.names = f->names};
    bool ok = feedback_sum_contexts(&summed, f, err) && summarize(&summed, out, err);
    summed.names.data = NULL;
    feedback_free(&summed);
    return ok;
}

uint64_t summary_threshold(const struct feedback_summary *summary, uint64_t cutoff)
{
    for (size_t i = 0; i < summary->entry_count; i++)
        if (summary->entries[i].cutoff >= cutoff)
            return summary->entries[i].min_count;
    return 0;
}

struct line_totals feedback_line_totals(const struct feedback_body *body, uint64_t threshold)
{
    struct line_totals totals = {0};
    for (size_t i = 0; i < body->lines.count; i++) {
        uint64_t count = body->lines.data[i].count;
        totals.sum = saturating_add(totals.sum, count);
        totals.max = MAX(totals.max, count);
        totals.hot += count >= threshold;
    }
    for (size_t i = 0; i < body->callees.count; i++) {
        struct line_totals inner = feedback_line_totals(body->callees.data[i].body, threshold);
        totals.sum = saturating_add(totals.sum, inner.sum);
        totals.max = MAX(totals.max, inner.max);
        totals.hot += inner.hot;
    }
    return totals;
}

struct function_density {
    double density, sum;
};

static int densest_first(const void *a, const void *b)
{
    return COMPARE(((const struct function_density *)b)->density,
                   ((const struct function_density *)a)->density);
}

bool feedback_density(const struct feedback *f, double *density, whet_error *err)
{
    AUTO_FREE struct function_density *all =
        heap_new(struct function_density, f->functions.count, err);
    if (!all)
        return false;
    size_t count = 0;
    double left = 0;
    for (size_t i = 0; i < f->functions.count; i++) {
        if (f->functions.data[i]->removed)
            continue;
        struct line_totals lines = feedback_line_totals(&f->functions.data[i]->body, 0);
        if (lines.hot)
            all[count++] = (struct function_density){
                .density = (double)lines.sum / (double)lines.hot, .sum = (double)lines.sum};
        left += (double)lines.sum * (double)SUMMARY_HOT / (double)SUMMARY_SCALE;
    }
    qsort(all, count, sizeof *all, densest_first);
    *density = 0;
    for (size_t i = 0; i < count && left > 0; i++) {
        *density = all[i].density;
        left -= all[i].sum;
    }
    return true;
}
