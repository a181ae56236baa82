/* SPDX-License-Identifier: MIT
 * Adds up a report's rows, and chooses those to show. */
#include "view/callee.h"
#include "view/report/parts.h"

/* In each slice of time, heaviest first, whatever the sign. Ties go by the other amount, and then
 * by name. */
static int compare_rows(const void *left, const void *right, void *context)
{
    const struct report *r = context;
    const struct row *a = left, *b = right;
    struct weight_form form = r->selection->form;
    int self =
        COMPARE(weight_magnitude(form, b->self.weight), weight_magnitude(form, a->self.weight));
    int total =
        COMPARE(weight_magnitude(form, b->total.weight), weight_magnitude(form, a->total.weight));
    int order = (r->options->by_total && total) || !self ? total : self;
    return COMPARE(keys_time(&r->keys, a->group), keys_time(&r->keys, b->group))
               ?: order
               ?: keys_compare(&r->keys, r->selection->profile, a->group, b->group)
               ?: frame_compare(a->frame, b->frame);
}

static void choose_rows(struct report *r)
{
    struct row *rows = r->rows.items.data;
    size_t kept = 0, limit = r->options->limit ?: SIZE_MAX;
    for (size_t i = 0; i < r->rows.items.count; i++)
        if (!row_is_empty(&rows[i]))
            rows[r->row_count++] = rows[i];
    r->rows.items.count = r->row_count;
    vec_sort_with(&r->rows.items, compare_rows, r);
    for (size_t i = 0, in_slice = 0; i < r->row_count; i++) {
        bool goes_on =
            kept && keys_time(&r->keys, rows[i].group) == keys_time(&r->keys, rows[kept - 1].group);
        in_slice = goes_on ? in_slice + 1 : 0;
        if (in_slice < limit)
            rows[kept++] = rows[i];
    }
    r->rows.items.count = kept;
}

static bool add_up(struct report *r, whet_error *err)
{
    const struct report_options *o = r->options;
    struct keys *keys = &r->keys;
    if (!keys_open(keys, r->selection, o, err) ||
        !(keys->label_count
              ? tree_build_groups(&r->tree, r->selection, keys->group_of, keys->simplify, err)
              : tree_build(&r->tree, r->selection, TREE_NO_ROOT, keys->simplify, err)) ||
        (keys->file && !tree_check_sources(&r->tree, keys->line, err)))
        return false;
    struct rows_request request = {.relation = o->relation, .has_groups = keys->label_count};
    if (o->relation && !(request.subject = callee_find(&r->tree, o->subject, err)))
        return false;
    if ((!o->is_tree || o->relation) && !rows_add_up(&r->rows, &r->tree, request, err))
        return false;
    choose_rows(r);
    return !o->is_tree || branches_make(r, request.subject, err);
}

bool report_write(const struct selection *selection, const struct report_options *options,
                  struct output *out, whet_error *err)
{
    struct report r = {.selection = selection, .options = options, .out = out};
    bool ok = add_up(&r, err) && heading_prepare(&r, err);
    if (ok)
        (options->json ? json_write_report : text_write)(&r);
    rows_free(&r.rows);
    tree_free(&r.tree);
    keys_free(&r.keys);
    vec_free(&r.branches);
    vec_free(&r.waits);
    return ok;
}
