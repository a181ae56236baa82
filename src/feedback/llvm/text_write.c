/* SPDX-License-Identifier: MIT
 * Writes LLVM's text format, in the order that LLVM does. */
#include "counts/context_text.h"
#include "feedback/llvm/text.h"
#include "feedback/llvm/write.h"

void text_write_site(struct output *out, uint64_t site)
{
    output_number(out, place_line(site));
    if (place_discriminator(site)) {
        output_text(out, ".");
        output_number(out, place_discriminator(site));
    }
}

void text_write_indent(struct output *out, size_t width)
{
    while (width--)
        output_text(out, " ");
}

bool text_of_function(const struct feedback *f, const struct feedback_function *function,
                      byte_buffer *out, whet_error *err)
{
    out->count = 0;
    for (size_t i = 0; i + 1 < function->frame_count; i++)
        if (!context_text_append(out, feedback_name(f, function->frames[i].name),
                                 &function->frames[i].site, err))
            return false;
    return context_text_append(out, feedback_name(f, function->body.name), NULL, err);
}

struct writer {
    const struct feedback *f;
    struct output *out;
    struct target_walk targets;
    byte_buffer name;
    whet_error *err;
};

static void start_line(const struct writer *w, const struct feedback_body *body, uint64_t site)
{
    text_write_indent(w->out, body->nesting + 1);
    text_write_site(w->out, site);
    output_text(w->out, ": ");
}

static void write_counted(const struct writer *w, uint32_t name, uint64_t count)
{
    output_bytes(w->out, feedback_name(w->f, name));
    output_text(w->out, ":");
    output_number(w->out, count);
}

static void write_vtables(const struct writer *w, const struct feedback_body *body, uint64_t site)
{
    struct feedback_target *first;
    size_t count = feedback_targets_at(&body->vtables, site, &first);
    if (!count)
        return;
    start_line(w, body, site);
    output_text(w->out, "vtables ");
    for (size_t i = 0; i < count; i++) {
        write_counted(w, first[i].name, first[i].count);
        output_text(w->out, " ");
    }
    output_text(w->out, "\n");
}

static void write_metadata(const struct writer *w, const struct feedback_body *body,
                           const char *label, uint64_t value)
{
    text_write_indent(w->out, body->nesting + 1);
    output_text(w->out, label);
    output_number(w->out, value);
    output_text(w->out, "\n");
}

static bool write_body(struct writer *w, const struct feedback_body *body)
{
    w->targets.next = 0;
    for (size_t i = 0; i < body->lines.count; i++) {
        struct feedback_line line = body->lines.data[i];
        if (!target_walk_next(&w->targets, body, line.site, w->err))
            return false;
        start_line(w, body, line.site);
        output_number(w->out, line.count);
        for (size_t j = 0; j < w->targets.ranked.count; j++) {
            output_text(w->out, " ");
            write_counted(w, w->targets.ranked.data[j].name, w->targets.ranked.data[j].count);
        }
        output_text(w->out, "\n");
        if (body->vtables.count)
            write_vtables(w, body, line.site);
    }
    for (size_t i = 0; i < body->callees.count; i++) {
        struct feedback_callee callee = body->callees.data[i];
        start_line(w, body, callee.site);
        write_counted(w, callee.body->name, callee.body->total);
        output_text(w->out, "\n");
        if (!write_body(w, callee.body))
            return false;
        /* LLVM repeats the vtables of a site that also has a line, so reading doubles them. */
        bool last = i + 1 == body->callees.count || body->callees.data[i + 1].site != callee.site;
        if (body->vtables.count && last && !feedback_find_line(body, callee.site))
            write_vtables(w, body, callee.site);
    }
    if (w->f->probe_based)
        write_metadata(w, body, "!CFGChecksum: ", body->checksum);
    if (body->attributes)
        write_metadata(w, body, "!Attributes: ", body->attributes);
    return true;
}

static bool write_function(struct writer *w, const struct feedback_function *function)
{
    if (!text_of_function(w->f, function, &w->name, w->err))
        return false;
    output_text(w->out, function->frame_count ? "[" : "");
    output_bytes(w->out, (whet_bytes){w->name.data, w->name.count});
    output_text(w->out, function->frame_count ? "]:" : ":");
    output_number(w->out, function->body.total);
    output_text(w->out, ":");
    output_number(w->out, function->body.head);
    output_text(w->out, "\n");
    return write_body(w, &function->body);
}

bool feedback_write_text(const struct feedback *f, struct output *out, whet_error *err)
{
    struct writer w = {.f = f, .out = out, .err = err};
    AUTO_FREE feedback_list functions = {0};
    bool ok = feedback_sorted(f, FEEDBACK_BY_TOTAL, &functions, err);
    for (size_t i = 0; ok && i < functions.count; i++)
        ok = write_function(&w, functions.data[i]);
    vec_free(&w.targets.ranked);
    vec_free(&w.name);
    return ok;
}
