/* SPDX-License-Identifier: MIT
 * Writes an annotation as JSON, with a line of text for each line or instruction. */
#include <inttypes.h>

#include "base/json.h"
#include "view/annotate/parts.h"

static struct json open_line(struct json *document)
{
    struct json line = {
        .out = json_raw(document, NULL),
        .style = {.objects = JSON_SPACED, .arrays = JSON_SPACED, .no_final_newline = true}};
    json_open(&line, NULL, '{');
    return line;
}

static void write_share(const struct annotation *a, struct json *j, const struct share *share)
{
    struct weight_form form = a->selection->form, counts = {.decimals = form.decimals};
    weight_write(json_raw(j, "self"), form, share->self.weight);
    weight_write(json_raw(j, "total"), form, share->total.weight);
    weight_write(json_raw(j, "self_samples"), counts, share->self.samples);
    weight_write(json_raw(j, "total_samples"), counts, share->total.samples);
}

static void write_optional(struct json *j, const char *key, bool is_known, uint64_t value)
{
    if (is_known)
        json_number(j, key, value);
    else
        json_null(j, key);
}

static void write_place(const struct annotation *a, struct json *j, uint32_t file, uint32_t line)
{
    json_text_or_null(j, "file", a->files.data[file].wanted.path);
    write_optional(j, "line", line, line);
}

static void write_files(const struct annotation *a, struct json *document)
{
    json_open(document, "files", '[');
    for (const struct annotated_file *f = a->files.data; f < a->files.data + a->files.count; f++) {
        if (!f->wanted.path.size || !(f->wanted.last_line || a->options->shows_instructions))
            continue;
        struct json j = open_line(document);
        json_string(&j, "file", f->wanted.path);
        json_text_or_null(&j, "found", bytes_of(f->source.path ?: ""));
        json_string(&j, "fit", bytes_of(source_fit_names[f->source.fit]));
        json_close(&j, '}');
    }
    json_close(document, ']');
}

static void write_lines(const struct annotation *a, struct json *document)
{
    const struct line_callee *callee = a->callees.data, *end = callee + a->callees.count;
    json_open(document, "lines", '[');
    for (const struct annotated_line *l = a->lines.data; l < a->lines.data + a->lines.count; l++) {
        struct json j = open_line(document);
        write_place(a, &j, l->file, l->line);
        json_text_or_null(&j, "text", source_line(&a->files.data[l->file].source, l->line));
        write_share(a, &j, &l->share);
        write_optional(&j, "executions", a->branch_records, l->executions);
        json_open(&j, "callees", '[');
        for (; callee < end && callee->file == l->file && callee->line == l->line; callee++) {
            json_open(&j, NULL, '{');
            json_string(&j, "function", callee->frame.name);
            json_boolean(&j, "inlined", callee->frame.inlined);
            weight_write(json_raw(&j, "total"), a->selection->form, callee->share.total.weight);
            json_close(&j, '}');
        }
        json_close(&j, ']');
        json_close(&j, '}');
    }
    json_close(document, ']');
}

static void write_instruction(const struct annotation *a, struct json *document,
                              const struct part *part, const struct annotated_instruction *in)
{
    struct json j = open_line(document);
    output_format(json_raw(&j, "address"), "\"0x%" PRIx64 "\"", in->at.address);
    json_string(&j, "symbol", part->symbol);
    json_string(&j, "text", bytes_of(in->text));
    json_text_or_null(&j, "target", bytes_of(in->target ?: ""));
    write_share(a, &j, &in->share);
    write_optional(&j, "executions", a->branch_records, in->executions);
    write_optional(&j, "taken", a->branch_records && in->at.kind == BRANCH_CONDITIONAL, in->taken);
    json_open(&j, "frames", '[');
    for (size_t i = 0; i < in->frame_count; i++) {
        json_open(&j, NULL, '{');
        json_string(&j, "function", in->frames[i].name);
        write_place(a, &j, in->frames[i].file, in->frames[i].line);
        json_close(&j, '}');
    }
    json_close(&j, ']');
    json_close(&j, '}');
}

void annotation_write_json(const struct annotation *a, struct output *out)
{
    const struct selection *s = a->selection;
    struct json j = {.out = out};
    json_open(&j, NULL, '{');
    json_string(&j, "function", a->subject->name);
    json_text_or_null(&j, "module", a->subject->module);
    json_text_or_null(&j, "event", profile_string(s->profile, s->event->name));
    json_text_or_null(&j, "unit", s->unit.name);
    weight_write(json_raw(&j, "profile_total"), s->form, s->total.weight);
    write_share(a, &j, &a->share);
    json_number(&j, "branch_records", a->branch_records);
    write_files(a, &j);
    write_lines(a, &j);
    if (a->options->shows_instructions) {
        json_open(&j, "instructions", '[');
        for (const struct part *part = a->parts.data; part < a->parts.data + a->parts.count; part++)
            for (size_t i = 0; i < part->count; i++)
                write_instruction(a, &j, part, &a->instructions.data[part->first + i]);
        json_close(&j, ']');
    }
    json_close(&j, '}');
}
