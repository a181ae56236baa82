/* SPDX-License-Identifier: MIT
 * Tells a change from the noise of sampling. */
#include "view/diff/diff.h"

#include <math.h>
#include <stdio.h>

#include "base/setting.h"
#include "profile/idle.h"

/* A table has hundreds of rows, so two standard errors would mark several rows by chance. */
#define STANDARD_ERRORS 3.0
/* In nanoseconds. A long wait is one sample, but its length was measured. */
#define DOUBT_OF_A_WAIT 1e7

static bool keep_name(struct frame *frame, struct arena *arena, whet_error *err)
{
    (void)arena;
    (void)err;
    *frame = (struct frame){.name = frame->unique_name};
    return true;
}

static bool keep_name_and_line(struct frame *frame, struct arena *arena, whet_error *err)
{
    (void)arena;
    (void)err;
    *frame = (struct frame){
        .name = frame->unique_name, .file = bytes_basename(frame->file), .line = frame->line};
    return true;
}

bool diff_open(struct diff *diff, enum tree_root root, whet_error *err)
{
    const struct selection *sides = diff->sides;
    if (diff->absolute && !weight_units_equal(sides[BEFORE].unit, sides[AFTER].unit))
        return error_set(err, WHET_UNSUPPORTED,
                         "one profile is in %.*s and the other in %.*s; add %s, or leave out %s",
                         BYTES(sides[BEFORE].unit.name), BYTES(sides[AFTER].unit.name),
                         setting("the sample-count option"), setting("absolute weights"));
    for (size_t side = 0; side < SIDES; side++)
        diff->has_timed_waits[side] =
            sides[side].unit.kind == UNIT_NANOSECONDS && selection_has_states(&sides[side]);
    return tree_build_pair(diff->trees, sides, root, diff->lines ? keep_name_and_line : keep_name,
                           err) &&
           (!diff->lines || tree_check_sources(&diff->trees[AFTER], true, err)) &&
           noise_estimate(diff->noise, sides, diff->trees, err);
}

void diff_free(struct diff *diff)
{
    tree_free(&diff->trees[BEFORE]);
    tree_free(&diff->trees[AFTER]);
}

static size_t side_with_samples(const struct diff *diff, size_t side)
{
    return diff->sides[side].total.weight ? side : !side;
}

/* A value is a count of samples times their period. The count is binomial for a share, and Poisson
 * for an absolute weight. The variance is the larger of two estimates: one from the two values as
 * they are, and one from the pooled value that both sides would have if nothing had changed. The
 * first alone is too low where a side has few samples. */
struct change diff_judge(const struct diff *diff, struct amount before, struct amount after)
{
    struct change c = {.amounts = {before, after}};
    struct weight_form form = diff->sides->form;
    double scales[SIDES], periods[SIDES], unpooled = 0, samples = 0, per_value = 0;
    double one = (double)weight_of_one(form.decimals);
    struct weight_form whole = {.is_signed = form.is_signed};
    for (size_t side = 0; side < SIDES; side++) {
        uint64_t total = diff->sides[side_with_samples(diff, side)].total.weight;
        scales[side] = 1 / (diff->absolute ? one : (double)total);
        c.values[side] = weight_value(whole, c.amounts[side].weight) * scales[side];
    }
    for (size_t side = 0; side < SIDES; side++) {
        size_t sampled = side_with_samples(diff, side);
        struct amount all = diff->sides[sampled].total, part = c.amounts[side];
        const struct noise *noise = &diff->noise[sampled];
        double size = fabs(c.values[side]), share = diff->absolute ? 0 : fmin(size, 1);
        if (!part.weight || !part.samples)
            part = noise->has_counts ? all : c.amounts[!side];
        double weight = (double)weight_magnitude(form, part.weight);
        periods[side] =
            noise_period(noise, c.values, weight, (double)part.samples, share) * scales[side];
        if (diff->has_timed_waits[sampled])
            periods[side] = fmin(periods[side], DOUBT_OF_A_WAIT * scales[side]);
        unpooled += size * periods[side] * (1 - share);
        samples += size / periods[side];
        per_value += 1 / periods[side];
    }
    double pooled = samples / per_value, both = periods[BEFORE] + periods[AFTER];
    double variance = fmax(unpooled, pooled * both * (diff->absolute ? 1 : 1 - pooled));
    c.difference = c.values[AFTER] - c.values[BEFORE];
    c.is_noise = fabs(c.difference) - both / 2 <= STANDARD_ERRORS * sqrt(variance);
    return c;
}

struct change diff_judge_node(const struct diff *diff, size_t node)
{
    return diff_judge(diff, tree_total(&diff->trees[BEFORE], node),
                      tree_total(&diff->trees[AFTER], node));
}

struct quantity diff_value(const struct diff *diff, const struct change *change, size_t side)
{
    const struct selection *s = &diff->sides[side];
    uint64_t weight = change->amounts[side].weight;
    return diff->absolute ? quantity_of_weight(s, weight)
                          : quantity_of_share(s, weight, s->total.weight);
}

struct quantity diff_difference(const struct diff *diff, const struct change *change)
{
    struct quantity q;
    uint64_t a = change->amounts[BEFORE].weight, b = change->amounts[AFTER].weight;
    struct selection plain = *diff->sides;
    bool shrank = plain.form.is_signed ? (int64_t)b < (int64_t)a : b < a;
    plain.form.is_signed = false;
    if (diff->absolute)
        snprintf(q.text, sizeof q.text, "%c%.60s", shrank ? '-' : '+',
                 quantity_of_weight(&plain, shrank ? a - b : b - a).text);
    else
        snprintf(q.text, sizeof q.text, "%+.2f%%", 100 * change->difference);
    return q;
}

struct listing diff_describe_side(const struct diff *diff, size_t side)
{
    const struct selection *s = &diff->sides[side];
    struct listing text = selection_describe_event(s);
    if (s->idle.weight)
        listing_add(&text, "without %s of idle waits", quantity_of_weight(s, s->idle.weight).text);
    if (!quantity_has_samples(s))
        listing_add(&text, "%s", quantity_of_weight_with_unit(s, s->total.weight).text);
    else
        listing_add(&text, "%s in %s", quantity_of_weight_with_unit(s, s->total.weight).text,
                    quantity_with_unit(s->total.samples, weight_unit_of(UNIT_SAMPLES)).text);
    return text;
}
