/* SPDX-License-Identifier: MIT
 * Prints a feedback profile as JSON. A function has llvm-profdata's members, plus its context. */
#include "feedback/print/printer.h"

static void open_site(struct json *j, uint64_t site)
{
    json_open(j, NULL, '{');
    json_number(j, "line", place_line(site));
    if (place_discriminator(site))
        json_number(j, "discriminator", place_discriminator(site));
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
    if (!text_of_function(p->f, function, &p->name, p->err))
        return false;
    json_string(&p->json, "context", (whet_bytes){p->name.data, p->name.count});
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

void show_json_summary(struct json *j, const struct feedback_summary *summary)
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

static bool print_hot(struct printer *p)
{
    struct json *j = &p->json;
    json_number(j, "hot_count", p->hot.threshold);
    json_open(j, "hot_functions", '[');
    for (size_t i = 0; i < p->hot.shown; i++) {
        const struct feedback_function *function = p->hot.list.data[i];
        if (!open_function(p, function))
            return false;
        json_number(j, "max_count", feedback_line_totals(&function->body, 0).max);
        json_number(j, "entry_count", feedback_head_estimate(p->f, &function->body));
        json_close(j, '}');
    }
    json_close(j, ']');
    return true;
}

bool show_json(struct printer *p)
{
    struct json *j = &p->json;
    bool has_parts = p->options->symbols || p->options->summary || p->options->hot;
    if (has_parts)
        json_open(j, NULL, '{');
    json_open(j, has_parts ? "functions" : NULL, '[');
    for (size_t i = 0; !p->out->failure && i < p->functions.count; i++)
        if (!open_function(p, p->functions.data[i]) || !finish_body(p, &p->functions.data[i]->body))
            return false;
    json_close(j, ']');
    if (p->options->symbols) {
        json_open(j, "symbols", '[');
        for (size_t i = 0; i < p->f->symbols.count; i++)
            json_string(j, NULL, p->f->symbols.data[i]);
        json_close(j, ']');
    }
    if (p->options->summary)
        show_json_summary(j, &p->summary);
    if (p->options->hot && !print_hot(p))
        return false;
    if (has_parts)
        json_close(j, '}');
    return true;
}
