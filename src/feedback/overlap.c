/* SPDX-License-Identifier: MIT
 * A function's similarity is 1 minus half the distance between its lines' shares on the two sides,
 * scaled down by the distance between the function's shares of the two profiles. The similarity of
 * the profiles is the weighted mean over their functions. */
#include "feedback/overlap.h"

#include <math.h>

#include "base/sort.h"
#include "feedback/body.h"
#include "feedback/names.h"
#include "feedback/summary.h"

static const double rounding_noise = 5e-6;

struct comparison {
    const struct feedback *base;
    const uint32_t *names; /* The base's id for each of the test's names. */
    const uint64_t *hot;
    struct overlap *out;
    struct overlap_sets *samples; /* The samples of the function being compared. */
};

static void add(uint64_t *sum, uint64_t count)
{
    *sum = saturating_add(*sum, count);
}

/* Counts `weight` things, given which sides have them. */
static void count_sets(struct overlap_sets *sets, const bool has[OVERLAP_SIDES], uint64_t weight)
{
    for (int side = 0; side < OVERLAP_SIDES; side++) {
        sets->size[side] += has[side] ? weight : 0;
        sets->unique[side] += has[side] && !has[!side] ? weight : 0;
    }
    sets->common += has[OVERLAP_BASE] && has[OVERLAP_TEST] ? weight : 0;
    sets->either += has[OVERLAP_BASE] || has[OVERLAP_TEST] ? weight : 0;
}

static double share_distance(const uint64_t counts[OVERLAP_SIDES],
                             const uint64_t totals[OVERLAP_SIDES])
{
    return fabs(overlap_share(counts[OVERLAP_BASE], totals[OVERLAP_BASE]) -
                overlap_share(counts[OVERLAP_TEST], totals[OVERLAP_TEST]));
}

static double compare_counts(const struct comparison *c, const uint64_t counts[OVERLAP_SIDES],
                             uint64_t lines)
{
    add(&c->samples->common, MIN(counts[OVERLAP_BASE], counts[OVERLAP_TEST]));
    add(&c->samples->either, MAX(counts[OVERLAP_BASE], counts[OVERLAP_TEST]));
    bool hot[] = {counts[OVERLAP_BASE] >= c->hot[OVERLAP_BASE],
                  counts[OVERLAP_TEST] >= c->hot[OVERLAP_TEST]};
    count_sets(&c->out->hot_lines, hot, lines);
    return share_distance(counts, c->samples->size);
}

static double compare_with_nothing(const struct comparison *c, int side, uint64_t count,
                                   uint64_t lines)
{
    uint64_t counts[OVERLAP_SIDES] = {0};
    counts[side] = count;
    add(&c->samples->unique[side], count);
    return compare_counts(c, counts, lines);
}

static double compare_lone_body(const struct comparison *c, int side,
                                const struct feedback_body *body)
{
    struct line_totals totals = feedback_line_totals(body, c->hot[side]);
    return compare_with_nothing(c, side, totals.sum, totals.hot);
}

/* The distance between the shares that the lines of two bodies have. */
static double compare_bodies(const struct comparison *c, const struct feedback_body *base,
                             const struct feedback_body *test)
{
    double distance = 0;
    for (size_t i = 0, k = 0; i < base->lines.count || k < test->lines.count;) {
        int order = i == base->lines.count ? 1
                    : k == test->lines.count
                        ? -1
                        : COMPARE(base->lines.data[i].site, test->lines.data[k].site);
        uint64_t counts[] = {order <= 0 ? base->lines.data[i++].count : 0,
                             order >= 0 ? test->lines.data[k++].count : 0};
        distance += order ? compare_with_nothing(c, order > 0, counts[order > 0], 1)
                          : compare_counts(c, counts, 1);
    }
    const struct feedback_callee *ours = base->callees.data, *theirs = test->callees.data;
    for (size_t i = 0, k = 0; i < base->callees.count || k < test->callees.count;) {
        int order = i == base->callees.count ? 1
                    : k == test->callees.count
                        ? -1
                        : body_compare_places(c->base, ours[i].site, ours[i].body->name,
                                              theirs[k].site, c->names[theirs[k].body->name]);
        if (order < 0)
            distance += compare_lone_body(c, OVERLAP_BASE, ours[i++].body);
        else if (order > 0)
            distance += compare_lone_body(c, OVERLAP_TEST, theirs[k++].body);
        else
            distance += compare_bodies(c, ours[i++].body, theirs[k++].body);
    }
    return distance;
}

/* Either function may be NULL. */
static struct function_overlap compare_functions(struct comparison c,
                                                 const struct feedback_function *base,
                                                 const struct feedback_function *test)
{
    struct overlap *out = c.out;
    struct function_overlap result = {.function = test, .matched = base && test};
    c.samples = &result.samples;
    const struct feedback_function *sides[] = {base, test};
    bool hot[OVERLAP_SIDES] = {0};
    for (int side = 0; side < OVERLAP_SIDES; side++) {
        if (!sides[side])
            continue;
        struct line_totals totals = feedback_line_totals(&sides[side]->body, c.hot[side]);
        result.samples.size[side] = totals.sum;
        result.max_count = totals.max;
        hot[side] = totals.max >= c.hot[side];
        if (!result.matched)
            compare_with_nothing(&c, side, totals.sum, totals.hot);
    }
    count_sets(&out->hot_functions, hot, 1);
    count_sets(&out->functions, (bool[]){base, test}, 1);
    if (base && test) {
        double inner = 1 - compare_bodies(&c, &base->body, &test->body) / 2;
        const uint64_t *sums = result.samples.size, *totals = out->samples.size;
        result.similarity = inner < rounding_noise ? 0 : inner * (1 - share_distance(sums, totals));
        out->similarity += result.similarity *
                           (overlap_share(sums[OVERLAP_BASE], totals[OVERLAP_BASE]) +
                            overlap_share(sums[OVERLAP_TEST], totals[OVERLAP_TEST])) /
                           2;
    }
    add(&out->samples.common, result.samples.common);
    add(&out->samples.either, result.samples.either);
    for (int side = 0; side < OVERLAP_SIDES; side++)
        add(&out->samples.unique[side], result.samples.unique[side]);
    result.rank = ~result.samples.size[OVERLAP_BASE];
    return result;
}

static uint64_t sum_of_lines(const feedback_list *list)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < list->count; i++)
        add(&sum, feedback_line_totals(&list->data[i]->body, 0).sum);
    return sum;
}

/* Orders two functions as feedback_compare_functions() would if both were in the base. */
static bool order_functions(const struct comparison *c, const struct feedback_function *base,
                            const struct feedback_function *test, feedback_frames *frames,
                            int *order, whet_error *err)
{
    if (!feedback_rename_frames(test, c->names, frames, err))
        return false;
    struct feedback_function renamed = {.body.name = c->names[test->body.name],
                                        .frames = frames->data,
                                        .frame_count = test->frame_count};
    *order = feedback_compare_functions(c->base, base, &renamed);
    return true;
}

bool feedback_overlap(struct feedback *base, struct feedback *test,
                      const uint64_t hot[OVERLAP_SIDES], struct overlap *out, whet_error *err)
{
    AUTO_FREE uint32_t *names = NULL;
    AUTO_FREE feedback_list ours = {0};
    AUTO_FREE feedback_list theirs = {0};
    if (!feedback_share_names(base, test, &names, err) ||
        !feedback_sorted(base, FEEDBACK_BY_NAME, &ours, err) ||
        !feedback_sorted(test, FEEDBACK_BY_NAME, &theirs, err) ||
        !vec_reserve(&out->details, theirs.count, err))
        return false;
    out->samples.size[OVERLAP_BASE] = sum_of_lines(&ours);
    out->samples.size[OVERLAP_TEST] = sum_of_lines(&theirs);
    struct comparison c = {.base = base, .names = names, .hot = hot, .out = out};
    AUTO_FREE feedback_frames frames = {0};
    for (size_t i = 0, k = 0; i < ours.count || k < theirs.count;) {
        int order = i == ours.count ? 1 : -1;
        if (i < ours.count && k < theirs.count &&
            !order_functions(&c, ours.data[i], theirs.data[k], &frames, &order, err))
            return false;
        struct function_overlap result = compare_functions(c, order <= 0 ? ours.data[i++] : NULL,
                                                           order >= 0 ? theirs.data[k++] : NULL);
        if (result.function)
            out->details.data[out->details.count++] = result;
    }
    if (fabs(out->similarity - 1) < rounding_noise)
        out->similarity = 1;
    return sort_by_key(out->details.data, out->details.count, sizeof *out->details.data, err);
}
