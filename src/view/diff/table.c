/* SPDX-License-Identifier: MIT
 * A difference by function, and the stacks that vanished, as a table or as JSON. */
#include <math.h>

#include "base/escape.h"
#include "base/json.h"
#include "base/setting.h"
#include "view/diff/diff.h"
#include "view/fit.h"
#include "view/rows.h"

enum {
    VANISHED_IN_TABLE = 5,
    FRAMES_IN_TABLE = 4,
    VANISHED_IN_JSON = 100,
    COLUMN = 11,
    ALL_COLUMNS = 4 * COLUMN + 6,
    WIDEST_PLACE = 32,
};

struct entry {
    const struct frame *frame;
    struct change self, total;
    uint32_t node; /* Of a vanished stack. */
};

struct table_of_changes {
    const struct diff *diff;
    const struct diff_table_options *options;
    struct output *out;
    VEC(struct entry) functions, vanished;
    size_t place_width; /* 0 without lines. */
    uint32_t *path;     /* Room for the frames of any stack. */
};

/* The two trees have the same frames, and so the same rows. */
static bool compare_functions(struct table_of_changes *t, whet_error *err)
{
    CLEANUP(rows_free) struct rows before = {0}, after = {0};
    if (!rows_add_up(&before, &t->diff->trees[BEFORE], (struct rows_request){0}, err) ||
        !rows_add_up(&after, &t->diff->trees[AFTER], (struct rows_request){0}, err))
        return false;
    for (size_t i = 0; i < before.items.count; i++) {
        const struct row *a = &before.items.data[i], *b = &after.items.data[i];
        if (row_is_empty(a) && row_is_empty(b))
            continue;
        struct entry entry = {.frame = a->frame,
                              .self = diff_judge(t->diff, a->self, b->self),
                              .total = diff_judge(t->diff, a->total, b->total)};
        if (!vec_push(&t->functions, err, entry))
            return false;
    }
    return true;
}

/* Finds the outermost nodes that have samples before, and none after. */
static bool find_vanished(struct table_of_changes *t, whet_error *err)
{
    const struct tree *after = &t->diff->trees[AFTER];
    for (uint32_t i = 1; i < after->nodes.count; i++) {
        const struct tree_node *node = &after->nodes.data[i];
        if (tree_total(after, i).weight || !tree_total(after, node->parent).weight)
            continue;
        struct change total = diff_judge_node(t->diff, i);
        struct entry entry = {
            .frame = &after->frames.data[node->frame], .self = total, .total = total, .node = i};
        if (total.amounts[BEFORE].weight && !vec_push(&t->vanished, err, entry))
            return false;
    }
    return true;
}

static int largest_first(const void *left, const void *right, void *by_total)
{
    const struct entry *a = left, *b = right;
    const struct change *x = *(bool *)by_total ? &a->total : &a->self;
    const struct change *y = *(bool *)by_total ? &b->total : &b->self;
    int order = COMPARE(x->is_noise, y->is_noise);
    order = order ? order : COMPARE(fabs(y->difference), fabs(x->difference));
    order = order ? order : COMPARE(fabs(b->total.difference), fabs(a->total.difference));
    order = order ? order : frame_compare(a->frame, b->frame);
    return order ? order : COMPARE(a->node, b->node);
}

/* Fills `t->path` with frames, innermost first. */
static size_t find_path(const struct table_of_changes *t, uint32_t node)
{
    const struct tree_node *nodes = t->diff->trees[AFTER].nodes.data;
    size_t depth = 0;
    for (; node; node = nodes[node].parent)
        t->path[depth++] = nodes[node].frame;
    return depth;
}

static void write_difference(const struct table_of_changes *t, const struct change *c)
{
    const char *colour = c->difference > 0 ? "\033[31m" : "\033[34m";
    if (t->options->color)
        output_text(t->out, c->is_noise ? "\033[2m" : colour);
    output_format(t->out, "%*s%c %s", COLUMN, diff_difference(t->diff, c).text,
                  c->is_noise ? '~' : ' ', t->options->color ? "\033[m" : "");
}

static void write_function(const struct table_of_changes *t, const struct entry *e)
{
    const struct change *shown = t->options->by_total ? &e->total : &e->self;
    output_format(t->out, "%*s %*s ", COLUMN, diff_value(t->diff, shown, BEFORE).text, COLUMN,
                  diff_value(t->diff, shown, AFTER).text);
    write_difference(t, shown);
    write_difference(t, t->options->by_total ? &e->self : &e->total);
    const char *mark = !e->total.amounts[AFTER].weight    ? " (vanished)"
                       : !e->total.amounts[BEFORE].weight ? " (new)"
                                                          : "";
    size_t used = ALL_COLUMNS + strlen(mark);
    if (t->place_width) {
        struct listing place = fit_place(e->frame->file, e->frame->line);
        fit_cell(t->out, bytes_of(place.text), t->place_width);
        used += MAX(t->place_width, escape_terminal_width(bytes_of(place.text))) + 2;
    }
    fit_name(t->out, e->frame->name, fit_room(t->options->width, used));
    output_format(t->out, "%s\n", mark);
}

static void write_vanished(const struct table_of_changes *t, const struct entry *e)
{
    write_difference(t, &e->total);
    size_t depth = find_path(t, e->node);
    output_text(t->out, depth > FRAMES_IN_TABLE ? "… > " : "");
    for (size_t i = MIN(depth, (size_t)FRAMES_IN_TABLE); i-- > 0;) {
        fit_name(t->out, t->diff->trees[AFTER].frames.data[t->path[i]].name,
                 fit_room(t->options->width / FRAMES_IN_TABLE, COLUMN));
        output_text(t->out, i ? " > " : "\n");
    }
}

static void write_text(const struct table_of_changes *t, size_t shown)
{
    struct output *out = t->out;
    bool by_total = t->options->by_total;
    for (size_t side = 0; side < SIDES; side++) {
        output_text(out, side == BEFORE ? "Before  " : "After   ");
        escape_terminal(out, bytes_of(diff_describe_side(t->diff, side).text));
        output_text(out, "\n");
    }
    bool has_counts = t->diff->sides[BEFORE].has_counts && t->diff->sides[AFTER].has_counts;
    output_format(out, "%s; ~ marks a change within sampling noise%s.\n\n%*s %*s %*s  %*s  ",
                  t->diff->absolute ? "Weights are compared" : "Shares of each total are compared",
                  has_counts ? "" : ", as the weights suggest it", COLUMN,
                  by_total ? "Total" : "Self", COLUMN, "After", COLUMN, "Change", COLUMN,
                  by_total ? "In self" : "In total");
    if (t->place_width)
        fit_cell(out, bytes_of("Line"), t->place_width);
    output_text(out, "Function\n");
    for (size_t i = 0; i < shown; i++)
        write_function(t, &t->functions.data[i]);
    if (shown < t->functions.count)
        output_format(out, "\n%s of %s rows; %s shows all\n", quantity_count(shown).text,
                      quantity_count(t->functions.count).text, setting("lifting the limit"));
    size_t count = MIN(t->vanished.count, (size_t)VANISHED_IN_TABLE);
    if (count)
        output_format(out, "\nStacks that vanished, %zu of %s:\n", count,
                      quantity_count(t->vanished.count).text);
    for (size_t i = 0; i < count; i++)
        write_vanished(t, &t->vanished.data[i]);
}

static void json_change(struct json *j, struct weight_form form, const char *key,
                        const struct change *c)
{
    json_open(j, key, '{');
    weight_write(json_raw(j, "before"), form, c->amounts[BEFORE].weight);
    weight_write(json_raw(j, "after"), form, c->amounts[AFTER].weight);
    json_fraction(j, "change", c->difference);
    json_boolean(j, "noise", c->is_noise);
    json_close(j, '}');
}

static void json_place(struct json *j, const struct frame *frame)
{
    json_text_or_null(j, "file", frame->file);
    if (frame->line)
        json_number(j, "line", frame->line);
    else
        json_null(j, "line");
}

static void write_json(const struct table_of_changes *t, size_t shown)
{
    struct json j = {.out = t->out};
    struct weight_form form = t->diff->sides->form;
    json_open(&j, NULL, '{');
    json_boolean(&j, "absolute", t->diff->absolute);
    for (size_t side = 0; side < SIDES; side++) {
        const struct selection *s = &t->diff->sides[side];
        json_open(&j, side == BEFORE ? "before" : "after", '{');
        json_string(&j, "event", profile_string(s->profile, s->event->name));
        json_string(&j, "unit", s->unit.name);
        weight_write(json_raw(&j, "total"), form, s->total.weight);
        weight_write(json_raw(&j, "samples"), (struct weight_form){.decimals = form.decimals},
                     s->total.samples);
        json_close(&j, '}');
    }
    json_open(&j, "rows", '[');
    for (size_t i = 0; i < shown; i++) {
        json_open(&j, NULL, '{');
        json_string(&j, "function", t->functions.data[i].frame->name);
        if (t->diff->lines)
            json_place(&j, t->functions.data[i].frame);
        json_change(&j, form, "self", &t->functions.data[i].self);
        json_change(&j, form, "total", &t->functions.data[i].total);
        json_close(&j, '}');
    }
    json_close(&j, ']');
    json_open(&j, "vanished", '[');
    for (size_t i = 0; i < MIN(t->vanished.count, (size_t)VANISHED_IN_JSON); i++) {
        json_open(&j, NULL, '{');
        json_open(&j, "stack", '[');
        for (size_t depth = find_path(t, t->vanished.data[i].node); depth-- > 0;)
            json_string(&j, NULL, t->diff->trees[AFTER].frames.data[t->path[depth]].name);
        json_close(&j, ']');
        json_change(&j, form, "total", &t->vanished.data[i].total);
        json_close(&j, '}');
    }
    json_close(&j, ']');
    json_close(&j, '}');
}

bool diff_write_table(const struct diff *diff, const struct diff_table_options *options,
                      struct output *out, whet_error *err)
{
    AUTO_FREE uint32_t *path = heap_new(uint32_t, diff->trees[AFTER].nodes.count, err);
    struct table_of_changes t = {.diff = diff, .options = options, .out = out, .path = path};
    bool ok = path && compare_functions(&t, err) && find_vanished(&t, err);
    if (ok) {
        vec_sort_with(&t.functions, largest_first, &(bool){options->by_total});
        vec_sort_with(&t.vanished, largest_first, &(bool){true});
        size_t shown = options->limit ? MIN(options->limit, t.functions.count) : t.functions.count;
        for (size_t i = 0; diff->lines && i < shown; i++) {
            const struct frame *frame = t.functions.data[i].frame;
            size_t width =
                escape_terminal_width(bytes_of(fit_place(frame->file, frame->line).text));
            t.place_width = MAX(t.place_width, MIN(MAX(width, strlen("Line")), WIDEST_PLACE));
        }
        if (options->json)
            write_json(&t, shown);
        else
            write_text(&t, shown);
    }
    vec_free(&t.functions);
    vec_free(&t.vanished);
    return ok;
}
