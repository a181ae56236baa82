/* SPDX-License-Identifier: MIT
 * Tells a change from the noise of sampling. */
#include "view/diff.h"

#include <math.h>
#include <stdio.h>

/* A table has hundreds of rows, so two would mark several by chance. */
#define STANDARD_ERRORS 3.0

static bool keep_name(struct frame *frame, struct arena *arena, whet_error *err)
{
    (void)arena;
    (void)err;
    *frame = (struct frame){.name = frame->name};
    return true;
}

bool diff_open(struct diff *diff, enum tree_root root, whet_error *err)
{
    const struct selection *sides = diff->sides;
    if (diff->absolute && !bytes_equal(sides[BEFORE].unit, sides[AFTER].unit))
        return error_set(err, WHET_UNSUPPORTED,
                         "one profile is in %.*s and the other in %.*s; add --samples, or leave "
                         "out --absolute",
                         BYTES(sides[BEFORE].unit), BYTES(sides[AFTER].unit));
    return tree_build_pair(diff->trees, sides, root, keep_name, err);
}

void diff_free(struct diff *diff)
{
    tree_free(&diff->trees[BEFORE]);
    tree_free(&diff->trees[AFTER]);
}

/* A value is a count of samples times a step. The count is binomial for a share, and otherwise
 * Poisson. The variance is the larger of that of the two values, and that of one value that both
 * would have if nothing had changed; the first alone is too low where a side has few samples. */
struct change diff_judge(const struct diff *diff, struct amount before, struct amount after)
{
    struct change c = {.amounts = {before, after}};
    double steps[SIDES], own = 0, samples = 0, per_value = 0;
    for (size_t side = 0; side < SIDES; side++) {
        struct amount all = diff->sides[side].total, part = c.amounts[side];
        all = all.weight ? all : diff->sides[!side].total;
        struct amount typical = part.weight && part.samples ? part : all;
        double scale = diff->absolute ? 1 : 1 / (double)all.weight;
        c.values[side] = (double)part.weight * scale;
        steps[side] = (double)typical.weight / (double)MAX(typical.samples, 1U) * scale;
        own += c.values[side] * steps[side] * (diff->absolute ? 1 : 1 - c.values[side]);
        samples += c.values[side] / steps[side];
        per_value += 1 / steps[side];
    }
    double common = samples / per_value, both = steps[BEFORE] + steps[AFTER];
    double variance = fmax(fmax(own, 0), common * both * (diff->absolute ? 1 : 1 - common));
    c.difference = c.values[AFTER] - c.values[BEFORE];
    c.is_noise = fabs(c.difference) - both / 2 <= STANDARD_ERRORS * sqrt(variance);
    return c;
}

struct change diff_judge_node(const struct diff *diff, size_t node)
{
    return diff_judge(diff, diff->trees[BEFORE].nodes.data[node].total,
                      diff->trees[AFTER].nodes.data[node].total);
}

struct quantity diff_value(const struct diff *diff, const struct change *change, size_t side)
{
    uint64_t weight = change->amounts[side].weight;
    return diff->absolute ? quantity_weight(weight, diff->sides[side].unit)
                          : quantity_share(weight, diff->sides[side].total.weight);
}

struct quantity diff_difference(const struct diff *diff, const struct change *change)
{
    struct quantity q;
    uint64_t a = change->amounts[BEFORE].weight, b = change->amounts[AFTER].weight;
    if (diff->absolute)
        snprintf(q.text, sizeof q.text, "%c%.40s", b < a ? '-' : '+',
                 quantity_weight(MAX(a, b) - MIN(a, b), diff->sides->unit).text);
    else
        snprintf(q.text, sizeof q.text, "%+.2f%%", 100 * change->difference);
    return q;
}

struct listing diff_describe_side(const struct diff *diff, size_t side)
{
    const struct selection *s = &diff->sides[side];
    struct listing text = selection_describe_event(s);
    if (bytes_is(s->unit, "samples"))
        listing_add(&text, "%s", quantity_with_unit(s->total.weight, s->unit).text);
    else
        listing_add(&text, "%s in %s", quantity_with_unit(s->total.weight, s->unit).text,
                    quantity_with_unit(s->total.samples, bytes_of("samples")).text);
    return text;
}
