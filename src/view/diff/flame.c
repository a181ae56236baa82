/* SPDX-License-Identifier: MIT
 * A difference as a flame graph. Each stack is as wide as on the side where it is heavier, so a
 * stack that vanished still has a box. */
#include <math.h>

#include "base/escape.h"
#include "view/diff/diff.h"

#define WHOLE_WIDTH 0x1p40

enum verdict {
    GREW,
    APPEARED,
    SHRANK,
    VANISHED,
    NOISE,
};

static const struct flame_key keys[] = {
    [GREW] = {.label = "grew", .colour = {{0xf0, 0x74, 0x5c}}},
    [APPEARED] = {.label = "new", .colour = {{0xf2, 0x70, 0xa8}}},
    [SHRANK] = {.label = "shrank", .colour = {{0x5c, 0xa0, 0xe6}}},
    [VANISHED] = {.label = "vanished", .colour = {{0x52, 0xc4, 0xb4}}},
    [NOISE] = {.label = "within noise", .colour = {{0xdc, 0xd9, 0xd3}}},
    {0},
};

static enum verdict verdict_of(const struct change *c)
{
    if (c->is_noise)
        return NOISE;
    if (c->difference > 0)
        return c->amounts[BEFORE].weight ? GREW : APPEARED;
    return c->amounts[AFTER].weight ? SHRANK : VANISHED;
}

/* The larger a change is against the box's own size, the stronger the colour. */
static struct flame_colour colour_of(const void *context, size_t node, const struct frame *frame)
{
    (void)frame;
    struct change c = diff_judge_node(context, node);
    struct flame_colour colour = keys[verdict_of(&c)].colour;
    if (c.is_noise)
        return colour;
    double size = fmax(fabs(c.values[BEFORE]), fabs(c.values[AFTER]));
    double strength = 0.3 + 0.7 * fmin(fabs(c.difference) / size, 1);
    for (size_t i = 0; i < COUNT_OF(colour.levels); i++)
        colour.levels[i] = (uint8_t)(255 - (255 - colour.levels[i]) * strength);
    return colour;
}

static void describe(const void *context, size_t node, const struct frame *frame,
                     struct output *out)
{
    (void)frame;
    const struct diff *diff = context;
    struct change c = diff_judge_node(diff, node);
    for (size_t side = 0; side < SIDES; side++) {
        const struct selection *s = &diff->sides[side];
        escape_xml(out, bytes_of(quantity_of_weight_with_unit(s, c.amounts[side].weight).text));
        output_format(out, ", %s %s; ",
                      quantity_of_share(s, c.amounts[side].weight, s->total.weight).text,
                      side == BEFORE ? "before" : "after");
    }
    output_format(out, "%s, %s", diff_difference(diff, &c).text, keys[verdict_of(&c)].label);
}

void diff_write_summary(const struct diff *diff, struct output *out)
{
    for (size_t side = 0; side < SIDES; side++) {
        output_text(out, side == BEFORE ? "Before: " : "After: ");
        escape_xml(out, bytes_of(diff_describe_side(diff, side).text));
        output_text(out, ". ");
    }
    output_text(out, diff->absolute ? "Weights are compared." : "Shares are compared.");
}

static void summarize(const void *diff, struct output *out)
{
    diff_write_summary(diff, out);
}

static bool draw(const struct diff *diff, const struct tree sizes[SIDES],
                 const struct flame_options *options, struct output *out, whet_error *err)
{
    uint64_t totals[SIDES] = {tree_total(&sizes[BEFORE], 0).weight,
                              tree_total(&sizes[AFTER], 0).weight};
    uint64_t most = MAX(totals[BEFORE], totals[AFTER]);
    if (most == 0)
        return error_set(err, WHET_NOT_FOUND, "every stack's weights add up to 0 on both sides");
    struct tree widths;
    if (!tree_borrow_shape(&widths, &sizes[AFTER], err))
        return false;
    for (size_t i = 0; i < widths.sums.count; i++) {
        double width = 0;
        for (size_t side = 0; side < SIDES; side++)
            width = fmax(width, (double)sizes[side].sums.data[i].self.weight /
                                    (double)(diff->absolute ? most : totals[side]));
        widths.sums.data[i].self.weight = (uint64_t)(width * WHOLE_WIDTH);
    }
    tree_add_up(&widths);
    struct flame_content content = {.summarize = summarize,
                                    .describe = describe,
                                    .colour = colour_of,
                                    .keys = keys,
                                    .context = diff,
                                    .runs = {{.tree = &sizes[BEFORE], .label = "matched before"},
                                             {.tree = &sizes[AFTER], .label = "after"}}};
    bool ok = flame_draw(&widths, options, &content, out, err);
    vec_free(&widths.sums);
    return ok;
}

bool diff_write_flame(const struct diff *diff, const struct flame_options *options,
                      struct output *out, whet_error *err)
{
    if (!diff->sides->form.is_signed)
        return draw(diff, diff->trees, options, out, err);
    struct tree sizes[SIDES] = {0};
    bool ok = tree_of_magnitudes(&sizes[BEFORE], &diff->trees[BEFORE], err) &&
              tree_of_magnitudes(&sizes[AFTER], &diff->trees[AFTER], err) &&
              draw(diff, sizes, options, out, err);
    vec_free(&sizes[BEFORE].sums);
    vec_free(&sizes[AFTER].sums);
    return ok;
}
