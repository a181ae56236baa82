/* SPDX-License-Identifier: MIT
 * Prints a feedback profile as JSON. A function has llvm-profdata's members, plus its context. */
#include "base/json.h"
#include "feedback/llvm/notation.h"
#include "feedback/print/show.h"

struct printer {
    const struct feedback *f;
    struct json json;
    struct target_walk targets;
    byte_buffer context;
    whet_error *err;
};

static void open_site(struct json *j, uint64_t site)
{
    json_open(j, NULL, '{');
    json_number(j, "line", feedback_site_line(site));
    if (feedback_site_discriminator(site))
        json_number(j, "discriminator", feedback_site_discriminator(site));
}

static void print_calls(struct printer *p)
{
    struct json *j = &p->json;
    json_open(j, "calls", '[');
    for (size_t i = 0; i < p->targets.ranked.count; i++) {
        json_open(j, NULL, '{');
        json_string(j, "function", feedback_name(p->f, p->targets.ranked.data[i].name));
        json_number(j, "samples", p->targets.ranked.data[i].count);
        json_close(j, '}');
    }
    json_close(j, ']');
}

static bool print_lines(struct printer *p, const struct feedback_body *body)
{
    struct json *j = &p->json;
    json_open(j, "body", '[');
    p->targets.next = 0;
    for (size_t i = 0; i < body->lines.count; i++) {
        if (!target_walk_next(&p->targets, body, body->lines.data[i].site, p->err))
            return false;
        open_site(j, body->lines.data[i].site);
        json_number(j, "samples", body->lines.data[i].count);
        if (p->targets.ranked.count)
            print_calls(p);
        json_close(j, '}');
    }
    json_close(j, ']');
    return true;
}

static void open_body(struct printer *p, const struct feedback_body *body)
{
    json_open(&p->json, NULL, '{');
    json_string(&p->json, "name", feedback_name(p->f, body->name));
    json_number(&p->json, "total", body->total);
}

static bool open_function(struct printer *p, const struct feedback_function *function)
{
    open_body(p, &function->body);
    json_number(&p->json, "head", function->body.head);
    if (!function->frame_count)
        return true;
    if (!spell_function(p->f, function, &p->context, p->err))
        return false;
    json_string(&p->json, "context", (whet_bytes){p->context.data, p->context.count});
    return true;
}

static bool finish_body(struct printer *p, const struct feedback_body *body)
{
    struct json *j = &p->json;
    if (body->lines.count && !print_lines(p, body))
        return false;
    if (body->callees.count)
        json_open(j, "callsites", '[');
    for (size_t i = 0; i < body->callees.count; i++) {
        open_site(j, body->callees.data[i].site);
        json_open(j, "samples", '[');
        open_body(p, body->callees.data[i].body);
        if (!finish_body(p, body->callees.data[i].body))
            return false;
        json_close(j, ']');
        json_close(j, '}');
    }
    if (body->callees.count)
        json_close(j, ']');
    json_close(j, '}');
    return true;
}

static void print_summary(struct json *j, const struct feedback_summary *summary)
{
    json_open(j, "summary", '{');
    json_number(j, "functions", summary->functions);
    json_number(j, "lines", summary->lines);
    json_number(j, "total", summary->total);
    json_number(j, "max_count", summary->max_count);
    json_number(j, "max_head", summary->max_head);
    json_open(j, "cutoffs", '[');
    for (size_t i = 0; i < summary->entry_count; i++) {
        json_open(j, NULL, '{');
        json_number(j, "millionths", summary->entries[i].cutoff);
        json_number(j, "min_count", summary->entries[i].min_count);
        json_number(j, "lines", summary->entries[i].lines);
        json_close(j, '}');
    }
    json_close(j, ']');
    json_close(j, '}');
}

static bool print_hot(struct printer *p, const struct feedback_show *show)
{
    struct json *j = &p->json;
    struct hot_functions hot;
    bool ok = feedback_find_hot(show, &hot, p->err);
    json_number(j, "hot_count", hot.threshold);
    json_open(j, "hot_functions", '[');
    for (size_t i = 0; ok && i < hot.list.count && (!show->hot_limit || i < show->hot_limit); i++) {
        ok = open_function(p, hot.list.data[i]);
        json_number(j, "max_count", feedback_line_totals(&hot.list.data[i]->body, 0).max);
        json_number(j, "entry_count", feedback_head_estimate(p->f, &hot.list.data[i]->body));
        json_close(j, '}');
    }
    json_close(j, ']');
    vec_free(&hot.list);
    return ok;
}

bool feedback_show_json(const struct feedback_show *show, struct output *out, whet_error *err)
{
    struct printer p = {.f = show->profile, .json.out = out, .err = err};
    struct json *j = &p.json;
    bool has_parts = show->symbols || show->summary || show->hot_by, ok = true;
    if (has_parts)
        json_open(j, NULL, '{');
    json_open(j, has_parts ? "functions" : NULL, '[');
    for (size_t i = 0; ok && !out->failure && i < show->functions->count; i++)
        ok = open_function(&p, show->functions->data[i]) &&
             finish_body(&p, &show->functions->data[i]->body);
    json_close(j, ']');
    if (show->symbols) {
        json_open(j, "symbols", '[');
        for (size_t i = 0; i < p.f->symbols.count; i++)
            json_string(j, NULL, p.f->symbols.data[i]);
        json_close(j, ']');
    }
    if (show->summary)
        print_summary(j, show->summary);
    ok = ok && (!show->hot_by || print_hot(&p, show));
    if (has_parts)
        json_close(j, '}');
    vec_free(&p.targets.ranked);
    vec_free(&p.context);
    return ok;
}
