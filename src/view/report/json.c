/* SPDX-License-Identifier: MIT
 * Writes a report's rows as JSON. A tree is a list too, so that no depth is too much for a parser.
 */
#include "view/report/parts.h"

void json_count(struct json *j, const char *key, uint8_t decimals, uint64_t count)
{
    weight_write(json_raw(j, key), (struct weight_form){.decimals = decimals}, count);
}

struct json json_open_line(struct json *document, const char *key)
{
    struct json line = {.out = json_raw(document, key),
                        .style = {.objects = JSON_SPACED, .no_final_newline = true}};
    json_open(&line, NULL, '{');
    return line;
}

static void write_code(struct json *j, const struct keys *keys, const struct row *row)
{
    if (keys->function)
        json_string(j, "function", row->frame->name);
    json_text_or_null(j, "module", row->frame->module);
    if (keys->file)
        json_text_or_null(j, "file", row->frame->file);
    if (keys->line && row->frame->line)
        json_number(j, "line", row->frame->line);
    else if (keys->line)
        json_null(j, "line");
    if (!keys->function)
        return;
    json_boolean(j, "interpreted", row->interpreted);
    json_boolean(j, "compiled", row->compiled);
    json_boolean(j, "inlined", row->inlined);
    json_boolean(j, "called", row->called);
}

static void end_row(struct json *j, const struct row *row, struct weight_form form)
{
    weight_write(json_raw(j, "self"), form, row->self.weight);
    weight_write(json_raw(j, "total"), form, row->total.weight);
    json_count(j, "self_samples", form.decimals, row->self.samples);
    json_count(j, "total_samples", form.decimals, row->total.samples);
    json_close(j, '}');
}

/* `branch` is NULL in a table. */
static void write_row(const struct report *r, struct json *document, const struct row *row,
                      const struct branch *branch)
{
    struct json j = json_open_line(document, NULL);
    if (branch) {
        json_number(&j, "depth", branch->depth);
        if (branch->parent)
            json_number(&j, "parent", branch->parent - 1);
        else
            json_null(&j, "parent");
    }
    if (r->keys.label_count)
        keys_write_json(r, row->group, &j);
    if (keys_have_code(&r->keys) && !(r->keys.label_count && branch && !branch->parent))
        write_code(&j, &r->keys, row);
    end_row(&j, row, r->selection->form);
}

void json_write_report(const struct report *r)
{
    struct json j = {.out = r->out};
    json_open(&j, NULL, '{');
    heading_write_json(r, &j);
    if (r->options->relation) {
        struct json subject =
            json_open_line(&j, r->options->relation == RELATION_CALLERS ? "callee" : "caller");
        write_code(&subject, &(struct keys){.function = true}, &r->rows.subject);
        end_row(&subject, &r->rows.subject, r->selection->form);
    }
    json_open(&j, "rows", '[');
    for (size_t i = 0; !r->options->is_tree && i < r->rows.items.count; i++)
        write_row(r, &j, &r->rows.items.data[i], NULL);
    const struct branch *end = r->branches.data + r->branches.count;
    for (const struct branch *branch = r->branches.data; branch && branch < end; branch++)
        write_row(r, &j, &branch->row, branch);
    json_close(&j, ']');
    json_close(&j, '}');
}
