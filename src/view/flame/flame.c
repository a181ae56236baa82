/* SPDX-License-Identifier: MIT
 * The flame graph of one profile: boxes are as wide as their weights, and coloured by kind. */
#include "view/flame/flame.h"

#include "base/escape.h"
#include "view/quantity.h"
#include "view/tint.h"

struct flame {
    const struct selection *selection;
    const struct tree *tree;
};

/* Each kind of code has a range of colours, from which a function's name picks one. The HTML viewer
 * has the same ranges. */
static const struct palette {
    const char *label;
    uint8_t from[3], to[3];
} palettes[] = {
    [FRAME_USER] = {"user", {0xf0, 0x7c, 0x58}, {0xfa, 0xbe, 0x50}},
    [FRAME_KERNEL] = {"kernel", {0x66, 0xa3, 0xe0}, {0x8c, 0xcb, 0xee}},
    [FRAME_JIT] = {"JIT", {0x66, 0xbd, 0x7c}, {0xa8, 0xd8, 0x72}},
    [FRAME_INTERPRETED] = {"interpreted", {0x58, 0xbf, 0xb4}, {0x86, 0xd9, 0xcc}},
    [FRAME_TRUNCATED] = {"truncated", {0xb8, 0xa2, 0xdc}, {0xb8, 0xa2, 0xdc}},
    [FRAME_BLOCKED] = {"blocked", {0x9a, 0xa8, 0xbc}, {0x9a, 0xa8, 0xbc}},
    [FRAME_RUNNABLE] = {"runnable", {0xe6, 0xd0, 0x4a}, {0xe6, 0xd0, 0x4a}},
    [FRAME_TASK] = {NULL, {0xd4, 0xd0, 0xc9}, {0xd4, 0xd0, 0xc9}},
    [TINT_GO] = {"Go", {0x5c, 0xc8, 0xdc}, {0xa0, 0xe4, 0xf0}},
    [TINT_PYTHON] = {"Python", {0x8e, 0x9c, 0xf0}, {0xb4, 0xc0, 0xf8}},
    [TINT_JAVASCRIPT] = {"JavaScript", {0xc8, 0xd0, 0x48}, {0xe4, 0xe8, 0x80}},
};

/* FNV-1a, folded to a byte. hash_bytes() would give other colours in each run. */
static uint8_t shade_of(whet_bytes name)
{
    uint32_t hash = 0x811c9dc5;
    for (size_t i = 0; i < name.size; i++)
        hash = (hash ^ name.data[i]) * 0x01000193;
    return (uint8_t)(hash ^ hash >> 8 ^ hash >> 16 ^ hash >> 24);
}

static struct flame_colour mix(unsigned kind, uint8_t shade, bool inlined)
{
    struct flame_colour colour;
    for (size_t i = 0; i < COUNT_OF(colour.levels); i++) {
        int level = (palettes[kind].from[i] * (255 - shade) + palettes[kind].to[i] * shade) / 255;
        colour.levels[i] = (uint8_t)(inlined ? (level * 2 + 255 * 3) / 5 : level);
    }
    return colour;
}

/* A profile with negative weights is coloured by sign, with three of the ranges. */
#define GREW FRAME_USER
#define SHRANK FRAME_KERNEL
#define UNCHANGED FRAME_TASK

static struct flame_colour colour_of(const void *context, size_t node, const struct frame *frame)
{
    const struct tree *tree = ((const struct flame *)context)->tree;
    unsigned kind = tint_of(frame);
    if (tree->form.is_signed) {
        uint64_t net = tree_total(tree, node).weight;
        kind = net == 0 ? UNCHANGED : weight_is_negative(tree->form, net) ? SHRANK : GREW;
    }
    return mix(kind, shade_of(frame->name), frame->inlined);
}

static void write_detail(struct output *out, whet_bytes text)
{
    output_text(out, text.size ? ", " : "");
    escape_xml(out, text);
}

static void describe(const void *context, size_t node, const struct frame *frame,
                     struct output *out)
{
    const struct flame *flame = context;
    const struct selection *s = flame->selection;
    struct amount total = tree_total(flame->tree, node);
    escape_xml(out, bytes_of(quantity_of_weight_with_unit(s, total.weight).text));
    write_detail(out, bytes_of(quantity_of_share(s, total.weight, s->total.weight).text));
    if (quantity_has_samples(s))
        write_detail(
            out, bytes_of(quantity_with_unit(total.samples, weight_unit_of(UNIT_SAMPLES)).text));
    write_detail(out, bytes_of(frame->inlined ? "inlined" : ""));
    write_detail(out, bytes_of(frame->kind == FRAME_INTERPRETED ? "interpreted" : ""));
    write_detail(out, bytes_basename(frame->module));
}

void flame_write_summary(const struct selection *s, struct output *out)
{
    escape_xml(out, bytes_of(selection_describe_event(s).text));
    output_text(out, ": ");
    escape_xml(out, bytes_of(quantity_of_weight_with_unit(s, s->total.weight).text));
    if (quantity_has_samples(s))
        output_format(out, " in %s",
                      quantity_with_unit(s->total.samples, weight_unit_of(UNIT_SAMPLES)).text);
    if (s->form.is_signed) {
        output_text(out, ", a net change of ");
        escape_xml(out, bytes_of(quantity_of_weight_with_unit(s, s->net).text));
    }
    if (s->total.samples < s->event->samples)
        output_format(out, ", chosen from %s", quantity_of_count(s, s->event->samples).text);
    if (s->event->lost)
        output_format(out, ", %s lost", quantity_count(s->event->lost).text);
    if (s->truncated.samples)
        output_format(out, ", %s truncated",
                      quantity_share(s->truncated.samples, s->total.samples).text);
    if (s->idle.weight)
        output_format(out, ", without %s of idle waits",
                      quantity_of_weight(s, s->idle.weight).text);
}

static void summarize(const void *context, struct output *out)
{
    flame_write_summary(((const struct flame *)context)->selection, out);
}

static void list_keys(const struct tree *tree, struct flame_key *keys)
{
    if (tree->form.is_signed) {
        keys[0] = (struct flame_key){.label = "grew", .colour = mix(GREW, 128, false)};
        keys[1] = (struct flame_key){.label = "shrank", .colour = mix(SHRANK, 128, false)};
        return;
    }
    bool present[COUNT_OF(palettes)] = {0}, inlined = false;
    for (size_t i = 0; i < tree->frames.count; i++) {
        present[tint_of(&tree->frames.data[i])] = true;
        inlined |= tree->frames.data[i].inlined;
    }
    for (unsigned kind = 0; kind < COUNT_OF(palettes); kind++)
        if (present[kind] && palettes[kind].label)
            *keys++ =
                (struct flame_key){.label = palettes[kind].label, .colour = mix(kind, 128, false)};
    if (inlined)
        *keys = (struct flame_key){
            .label = "inlined", .colour = mix(FRAME_USER, 128, true), .is_italic = true};
}

bool flame_write_svg(const struct selection *selection, const struct flame_options *options,
                     struct output *out, whet_error *err)
{
    CLEANUP(tree_free) struct tree tree = {0};
    if (!tree_build(&tree, selection, options->root, tree_by_function, err))
        return false;
    struct flame_key keys[COUNT_OF(palettes) + 2] = {0};
    list_keys(&tree, keys);
    struct flame_content content = {.summarize = summarize,
                                    .describe = describe,
                                    .colour = colour_of,
                                    .context =
                                        &(struct flame){.selection = selection, .tree = &tree},
                                    .keys = keys,
                                    .runs = {{.tree = &tree, .label = "matched"}}};
    if (!selection->form.is_signed)
        return flame_draw(&tree, options, &content, out, err);
    struct tree magnitudes;
    content.runs[0] = (struct flame_run){.tree = &magnitudes, .label = "of the changes matched"};
    bool ok = tree_of_magnitudes(&magnitudes, &tree, err);
    if (ok && tree_total(&magnitudes, 0).weight == 0)
        ok = error_set(err, WHET_NOT_FOUND,
                       "no stack's weight has changed, so there is nothing to draw");
    ok = ok && flame_draw(&magnitudes, options, &content, out, err);
    vec_free(&magnitudes.sums);
    return ok;
}
