/* SPDX-License-Identifier: MIT
 * Reads LLVM's text format. Names that were never mangled may hold spaces and colons, so a name
 * ends where a colon and a number do. */
#include <inttypes.h>

#include "base/escape.h"
#include "counts/context_text.h"
#include "feedback/body.h"
#include "feedback/llvm/text.h"
#include "feedback/names.h"

enum {
    QUOTED_CHARACTERS = 100,
};

struct reader {
    struct feedback *f;
    struct input *in;
    whet_bytes line;
    feedback_frames frames;
    size_t depth; /* How many bodies are open. */
    struct feedback_body *open[FEEDBACK_MAX_NESTING + 1];
    whet_error *err;
};

static COLD bool refuse(const struct reader *r, whet_status status, const char *cause)
{
    whet_bytes quoted = utf8_prefix(r->line, QUOTED_CHARACTERS);
    return error_set(r->err, status, "%s: line %" PRIu64 ": %s: '%.*s%s'", input_name(r->in),
                     input_line_number(r->in), cause, BYTES(quoted),
                     quoted.size < r->line.size ? "..." : "");
}

static bool malformed(const struct reader *r, const char *cause)
{
    return refuse(r, WHET_MALFORMED, cause);
}

/* Takes "NAME:COUNT" off the front of the text. A blank or the end must follow the count. */
static bool scan_counted(whet_bytes *text, whet_bytes *name, uint64_t *count)
{
    for (size_t size = 1; size < text->size; size++) {
        const uint8_t *colon = memchr(text->data + size, ':', text->size - size);
        if (!colon)
            break;
        size = (size_t)(colon - text->data);
        whet_bytes rest = bytes_from(*text, size + 1);
        if (scan_decimal(&rest, count) && (!rest.size || text_is_blank(rest.data[0]))) {
            *name = (whet_bytes){text->data, size};
            *text = text_trim(rest);
            return true;
        }
    }
    return false;
}

/* Cuts ":NUMBER" off the end of the text, of which something must be left. */
static bool cut_last_number(whet_bytes *text, uint64_t *value)
{
    const uint8_t *colon = text->size ? memrchr(text->data, ':', text->size) : NULL;
    if (!colon || colon == text->data)
        return false;
    whet_bytes number = bytes_from(*text, (size_t)(colon + 1 - text->data));
    text->size = (size_t)(colon - text->data);
    return text_is_decimal(number, value);
}

bool text_frames_next(struct text_frames *it, whet_bytes *name, uint64_t *site)
{
    if (it->failed || !it->rest.size)
        return false;
    struct text_frame frame = context_text_next(&it->rest);
    *name = frame.name;
    *site = frame.site;
    it->failed = !frame.is_last && (!frame.has_site || !it->rest.size);
    return !it->failed;
}

static bool check_site(const struct reader *r, uint64_t site)
{
    return place_line(site) <= FEEDBACK_MAX_LINE_OFFSET ||
           malformed(r, "a line offset is above 65535");
}

static struct feedback_function *read_context(struct reader *r, whet_bytes context)
{
    r->frames.count = 0;
    struct text_frames it = {.rest = context};
    whet_bytes name;
    for (struct feedback_frame frame; text_frames_next(&it, &name, &frame.site);)
        if (!check_site(r, frame.site) || !feedback_intern(r->f, name, &frame.name, r->err) ||
            !vec_push(&r->frames, r->err, frame))
            return NULL;
    if (it.failed || r->frames.count == 0) {
        malformed(r, "expected a context such as [main:3 @ parse:1.2 @ next]");
        return NULL;
    }
    return feedback_context(r->f, r->frames.data, r->frames.count, r->err);
}

static bool read_heading(struct reader *r, whet_bytes text)
{
    struct feedback *f = r->f;
    uint64_t total, head;
    if (!cut_last_number(&text, &head) || !cut_last_number(&text, &total))
        return malformed(r, r->depth ? "expected NAME:TOTAL:HEAD, or an indented line"
                                     : "not a sample profile, which starts with NAME:TOTAL:HEAD");
    bool has_context = text.data[0] == '[' && text.data[text.size - 1] == ']';
    if (r->depth && has_context != f->context_sensitive)
        return malformed(r, "only some functions have a [context]");
    f->context_sensitive = has_context;
    struct feedback_function *function = NULL;
    uint32_t name;
    if (has_context)
        function = read_context(r, (whet_bytes){text.data + 1, text.size - 2});
    else if (feedback_intern(f, text, &name, r->err))
        function = feedback_function(f, name, r->err);
    if (!function)
        return false;
    feedback_add_total(&function->body, total);
    feedback_add_head(&function->body, head);
    r->open[0] = &function->body;
    r->depth = 1;
    return true;
}

static bool read_metadata(struct reader *r, struct feedback_body *body, whet_bytes text)
{
    uint64_t value;
    if (scan_text(&text, "!CFGChecksum:")) {
        if (!text_is_decimal(text_trim(text), &body->checksum))
            return malformed(r, "expected a checksum of 64 bits");
        r->f->probe_based |= body->checksum && !body->nesting;
    } else if (scan_text(&text, "!Attributes:")) {
        if (!text_is_decimal(text_trim(text), &value) || value > UINT32_MAX)
            return malformed(r, "expected attributes of 32 bits");
        body->attributes = (uint32_t)value;
        r->f->preinlined |= (value & FEEDBACK_SHOULD_BE_INLINED) != 0;
    } else if (!bytes_is(text, "!Flat")) {
        return malformed(r, "expected !CFGChecksum: or !Attributes:");
    }
    return true;
}

static bool read_targets(struct reader *r, feedback_targets *targets, uint64_t site,
                         whet_bytes text)
{
    for (text = text_trim(text); text.size;) {
        whet_bytes name;
        struct feedback_target target = {.site = site};
        if (!scan_counted(&text, &name, &target.count))
            return malformed(r, "expected NAME:COUNT for each target, with a count below 2^64");
        if (!feedback_intern(r->f, name, &target.name, r->err) ||
            !body_push(r->f, targets, r->err, target))
            return false;
    }
    return true;
}

static bool read_callee(struct reader *r, struct feedback_body *body, uint64_t site,
                        whet_bytes text)
{
    uint64_t total;
    uint32_t name;
    if (!cut_last_number(&text, &total))
        return malformed(r, "expected a count below 2^64, or an inlined function's NAME:TOTAL");
    if (!feedback_intern(r->f, text, &name, r->err))
        return false;
    struct feedback_callee callee = {.site = site, .body = body_new(r->f, body, name, r->err)};
    if (!callee.body)
        return r->err->status == WHET_OVER_LIMIT &&
               refuse(r, WHET_OVER_LIMIT, "functions are inlined more than 1000 deep");
    callee.body->total = total;
    r->open[r->depth++] = callee.body;
    return body_push(r->f, &body->callees, r->err, callee);
}

static bool read_indented(struct reader *r, size_t indent, whet_bytes text)
{
    if (!r->depth)
        return malformed(r, "not a sample profile, which starts with NAME:TOTAL:HEAD");
    r->depth = MIN(r->depth, indent);
    struct feedback_body *body = r->open[r->depth - 1];
    if (text.data[0] == '!')
        return read_metadata(r, body, text);
    struct feedback_line line;
    if (!scan_site(&text, &line.site) || !scan_text(&text, ":"))
        return malformed(r, "expected OFFSET: or OFFSET.DISCRIMINATOR:");
    if (!check_site(r, line.site))
        return false;
    whet_bytes rest = text = text_trim(text);
    if (scan_decimal(&rest, &line.count) && (!rest.size || text_is_blank(rest.data[0])))
        return body_push(r->f, &body->lines, r->err, line) &&
               read_targets(r, &body->targets, line.site, rest);
    if (scan_text(&text, "vtables "))
        return read_targets(r, &body->vtables, line.site, text);
    return read_callee(r, body, line.site, text);
}

const char *text_line_flaw(whet_bytes line)
{
    if (memchr(line.data, 0, line.size))
        return "a NUL byte, so this is not UTF-8 text";
    return memchr(line.data, '\r', line.size) ? "a bare CR, but lines end with LF or CRLF" : NULL;
}

static bool read_lines(struct reader *r)
{
    while (input_next_line(r->in, &r->line)) {
        whet_bytes text = text_trim(r->line);
        if (!text.size || text.data[0] == '#')
            continue;
        size_t indent = (size_t)(text.data - r->line.data);
        const char *flaw = text_line_flaw(text);
        if (flaw)
            return malformed(r, flaw);
        if (indent && memchr(r->line.data, '\t', indent))
            return malformed(r, "indented with a tab, but each space is a level of inlining");
        if (!(indent ? read_indented(r, indent, text) : read_heading(r, text)))
            return false;
    }
    return input_check(r->in, r->err);
}

static bool names_are_numbers(const struct feedback *f)
{
    for (size_t i = 0; i < f->names.count; i++)
        if (!name_as_number(f->names.data[i].text))
            return false;
    return f->names.count;
}

bool feedback_read_text(struct feedback *f, struct input *in, whet_error *err)
{
    struct reader r = {.f = f, .in = in, .err = err};
    bool ok = read_lines(&r);
    vec_free(&r.frames);
    if (input_was_cut(in))
        return error_set(err, WHET_MALFORMED, "%s: the gzip data is cut short", input_name(in));
    if (ok && !r.depth)
        return error_set(err, WHET_MALFORMED, "%s: holds no functions", input_name(in));
    return ok && (names_are_numbers(f) ? feedback_hash_names(f, err) : body_sort_all(f, err));
}
