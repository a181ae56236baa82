/* SPDX-License-Identifier: MIT
 * Sorts a report's rows, and prints them as a table with a header or as JSON. */
#include "view/report/report.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/escape.h"
#include "base/json.h"
#include "base/setting.h"
#include "profile/origin.h"
#include "view/quantity.h"
#include "view/rows.h"

enum {
    MAX_COLUMN = 32,   /* A longer module or file pushes the rest of its row to the right. */
    MAX_COMMAND = 200, /* In characters. JSON has all of a longer one. */
};

#define BOLD "1"
#define DIM "2"
#define RED "31"
#define YELLOW "33"
#define PLAIN ""

struct report {
    const struct selection *selection;
    const struct report_options *options;
    struct rows rows;
    size_t shown;
    struct output *out;
    size_t weight_width, module_width, line_width; /* 0 for a column that is left out. */
};

static void style(const struct report *r, const char *code)
{
    if (r->options->color)
        output_format(r->out, "\033[%sm", code);
}

static void write_label(const struct report *r, const char *label)
{
    style(r, BOLD);
    output_format(r->out, "%-11s", label);
    style(r, PLAIN);
}

/* The unit's name comes from the input, so it is escaped. */
static void write_with_unit(const struct report *r, const char *before, uint64_t weight)
{
    output_text(r->out, before);
    escape_terminal(r->out, bytes_of(quantity_of_weight_with_unit(r->selection, weight).text));
}

static void write_function(const struct report *r, const struct row *row)
{
    escape_terminal(r->out, row->frame->name);
    if (!row->inlined && !row->interpreted)
        return;
    style(r, DIM);
    if (row->inlined)
        output_text(r->out, row->called ? " (partly inlined)" : " (inlined)");
    if (row->interpreted)
        output_text(r->out, row->compiled ? " (partly interpreted)" : " (interpreted)");
    style(r, PLAIN);
}

static void write_origin_text(const struct report *r, const char *label, struct origin_text text)
{
    if (text.first.size == 0)
        return;
    write_label(r, label);
    whet_bytes shown = utf8_prefix(text.first, MAX_COMMAND);
    escape_terminal(r->out, shown);
    output_format(r->out, "%s%s\n", shown.size < text.first.size ? "…" : "",
                  text.differs ? ", and others" : "");
}

static void write_origin_time(const struct report *r, const char *label, struct origin_time time,
                              size_t inputs, const char *remark)
{
    if (time.inputs == 0)
        return;
    write_label(r, label);
    output_text(r->out,
                quantity_with_unit(time.nanoseconds, weight_unit_of(UNIT_NANOSECONDS)).text);
    if (time.inputs < inputs)
        output_format(r->out, " in %s of", quantity_count(time.inputs).text);
    if (inputs > 1)
        output_format(r->out, "%s %s inputs", time.inputs < inputs ? "" : " in",
                      quantity_count(inputs).text);
    output_format(r->out, "%s\n", remark);
}

static const char *remark_on_cpu_time(const struct origin *origin)
{
    if (!origin->sums_samples)
        return origin->omits_kernel ? "; the samples leave out the part in the kernel" : "";
    return origin->omits_kernel ? ", from samples that leave out the kernel" : ", from the samples";
}

static void write_origin(const struct report *r)
{
    struct origin origin = profile_origin(r->selection->profile);
    write_origin_text(r, "Command", origin.command);
    write_origin_text(r, "Host", origin.host);
    write_origin_time(r, "Duration", origin.duration, origin.inputs,
                      origin.is_unfinished ? "; the recorder had not finished" : "");
    write_origin_time(r, "CPU time", origin.cpu_time, origin.inputs, remark_on_cpu_time(&origin));
}

static void write_events(const struct report *r)
{
    const struct selection *s = r->selection;
    write_label(r, "Event");
    escape_terminal(r->out, bytes_of(selection_describe_event(s).text));
    struct listing others = {0};
    selection_list_others(s, &others);
    if (others.count) {
        output_format(r->out, "; %s chooses another: ", setting("the event option"));
        escape_terminal(r->out, bytes_of(others.text));
    }
    output_text(r->out, "\n");
}

static void write_samples(const struct report *r)
{
    const struct selection *s = r->selection;
    write_label(r, "Samples");
    if (!s->has_counts && s->unit.kind != UNIT_SAMPLES) {
        output_text(r->out, "not counted in the input\n");
        return;
    }
    output_text(r->out, quantity_of_count(s, s->total.samples).text);
    if (s->total.samples < s->event->samples)
        output_format(r->out, " of %s", quantity_of_count(s, s->event->samples).text);
    output_format(r->out, ", %s lost", quantity_count(s->event->lost).text);
    if (s->event->lost)
        output_format(
            r->out, " (%s)",
            quantity_share(s->event->lost, saturating_add(s->event->samples, s->event->lost)).text);
    output_text(r->out, "\n");
}

static void write_header(const struct report *r)
{
    const struct selection *s = r->selection;
    write_origin(r);
    write_events(r);
    write_samples(r);
    write_label(r, "Total");
    write_with_unit(r, "", s->total.weight);
    if (s->form.is_signed)
        write_with_unit(r, "; the net change is ", s->net);
    output_text(r->out, "\n");
    write_label(r, "Truncated");
    output_format(r->out, "%s of the stacks\n",
                  quantity_share(s->truncated.samples, s->total.samples).text);
    if (r->options->callers) {
        const struct row *callee = &r->rows.callee;
        write_label(r, "Callers of");
        write_function(r, callee);
        write_with_unit(r, ": ", callee->total.weight);
        output_format(r->out, ", %s of the total\n",
                      quantity_of_share(s, callee->total.weight, s->total.weight).text);
    }
    output_text(r->out, "\n");
}

/* "name.c:12", with "?" for what is unknown. */
struct place {
    char text[NAME_MAX + 16];
};

static struct place place_of(const struct frame *frame)
{
    struct place place;
    whet_bytes file = frame->file.size ? bytes_basename(frame->file) : bytes_of("?");
    file.size = MIN(file.size, NAME_MAX);
    if (frame->line)
        snprintf(place.text, sizeof place.text, "%.*s:%" PRIu32, BYTES(file), frame->line);
    else
        snprintf(place.text, sizeof place.text, "%.*s:?", BYTES(file));
    return place;
}

static void widen(size_t *width, const char *title, whet_bytes cell)
{
    size_t needed = MAX(strlen(title), MIN(cell.size, MAX_COLUMN));
    if (cell.size)
        *width = MAX(*width, needed);
}

static void measure_columns(struct report *r)
{
    for (size_t i = 0; i < r->shown; i++) {
        const struct row *row = &r->rows.items.data[i];
        struct quantity self = quantity_of_weight(r->selection, row->self.weight);
        struct quantity total = quantity_of_weight(r->selection, row->total.weight);
        widen(&r->weight_width, "Total", bytes_of(self.text));
        widen(&r->weight_width, "Total", bytes_of(total.text));
        widen(&r->module_width, "Module", bytes_basename(row->frame->module));
        if (r->options->lines)
            widen(&r->line_width, "Line", bytes_of(place_of(row->frame).text));
    }
}

static void write_cell(const struct report *r, whet_bytes text, size_t width)
{
    if (width == 0)
        return;
    escape_terminal(r->out, text);
    output_format(r->out, "%*s  ", text.size < width ? (int)(width - text.size) : 0, "");
}

static void write_weight(const struct report *r, uint64_t weight, bool highlight)
{
    uint64_t whole = r->options->callers ? r->rows.callee.total.weight : r->selection->total.weight;
    uint64_t size = weight_magnitude(r->selection->form, weight);
    whole = weight_magnitude(r->selection->form, whole);
    if (highlight && size > whole / 100)
        style(r, size > whole / 20 ? RED : YELLOW);
    output_format(r->out, "%7s  ", quantity_of_share(r->selection, weight, whole).text);
    style(r, PLAIN);
    output_format(r->out, "%*s  ", (int)r->weight_width,
                  quantity_of_weight(r->selection, weight).text);
}

static void write_table(struct report *r)
{
    write_header(r);
    measure_columns(r);
    style(r, BOLD);
    output_format(r->out, "%7s  %*s  %7s  %*s  ", "Self%", (int)r->weight_width, "Self", "Total%",
                  (int)r->weight_width, "Total");
    write_cell(r, bytes_of("Module"), r->module_width);
    write_cell(r, bytes_of("Line"), r->line_width);
    output_text(r->out, r->options->callers ? "Caller" : "Function");
    style(r, PLAIN);
    output_text(r->out, "\n");
    for (size_t i = 0; i < r->shown; i++) {
        const struct row *row = &r->rows.items.data[i];
        write_weight(r, row->self.weight, !r->options->by_total);
        write_weight(r, row->total.weight, r->options->by_total);
        style(r, DIM);
        write_cell(r, bytes_basename(row->frame->module), r->module_width);
        style(r, PLAIN);
        write_cell(r, bytes_of(place_of(row->frame).text), r->line_width);
        write_function(r, row);
        output_text(r->out, "\n");
    }
    if (r->shown < r->rows.items.count)
        output_format(r->out, "\n%s of %s rows; %s shows all\n", quantity_count(r->shown).text,
                      quantity_count(r->rows.items.count).text, setting("lifting the limit"));
}

static void write_text_or_null(struct json *j, const char *key, whet_bytes text)
{
    if (text.size)
        json_string(j, key, text);
    else
        json_null(j, key);
}

static void write_json_count(struct json *j, const char *key, uint8_t decimals, uint64_t count)
{
    weight_write(json_raw(j, key), (struct weight_form){.decimals = decimals}, count);
}

/* Opens an object that takes a single line of the document. */
static struct json open_json_line(struct json *document, const char *key)
{
    struct json line = {.out = json_raw(document, key),
                        .style = {.objects = JSON_SPACED, .no_final_newline = true}};
    json_open(&line, NULL, '{');
    return line;
}

static void write_json_row(struct json *document, const char *key, const struct row *row,
                           struct weight_form form, bool lines)
{
    struct json j = open_json_line(document, key);
    json_string(&j, "function", row->frame->name);
    write_text_or_null(&j, "module", row->frame->module);
    if (lines) {
        write_text_or_null(&j, "file", row->frame->file);
        if (row->frame->line)
            json_number(&j, "line", row->frame->line);
        else
            json_null(&j, "line");
    }
    json_boolean(&j, "interpreted", row->interpreted);
    json_boolean(&j, "compiled", row->compiled);
    json_boolean(&j, "inlined", row->inlined);
    json_boolean(&j, "called", row->called);
    weight_write(json_raw(&j, "self"), form, row->self.weight);
    weight_write(json_raw(&j, "total"), form, row->total.weight);
    write_json_count(&j, "self_samples", form.decimals, row->self.samples);
    write_json_count(&j, "total_samples", form.decimals, row->total.samples);
    json_close(&j, '}');
}

static void write_json_events(struct json *document, const struct profile *profile)
{
    json_open(document, "events", '[');
    for (size_t i = 0; i < profile->events.count; i++) {
        const struct profile_event *event = &profile->events.data[i];
        struct json j = open_json_line(document, NULL);
        write_text_or_null(&j, "name", profile_string(profile, event->name));
        write_text_or_null(&j, "unit", event->unit.name);
        write_json_count(&j, "samples", event->decimals, event->samples);
        json_number(&j, "lost", event->lost);
        json_close(&j, '}');
    }
    json_close(document, ']');
}

static void write_json_time(struct json *j, const char *key, struct origin_time time, size_t inputs)
{
    if (time.inputs && time.inputs == inputs)
        json_number(j, key, time.nanoseconds);
    else
        json_null(j, key);
}

/* Each value holds for all the inputs, or is null. */
static void write_json_origin(struct json *j, const struct profile *profile)
{
    struct origin origin = profile_origin(profile);
    const whet_bytes none = {0};
    write_text_or_null(j, "command", origin.command.differs ? none : origin.command.first);
    write_text_or_null(j, "host", origin.host.differs ? none : origin.host.first);
    write_json_time(j, "duration", origin.duration, origin.inputs);
    write_json_time(j, "cpu_time", origin.cpu_time, origin.inputs);
    json_boolean(j, "omits_kernel", origin.omits_kernel);
    json_boolean(j, "unfinished", origin.is_unfinished);
    json_open(j, "warnings", '[');
    for (whet_bytes rest = warning_log_text(&profile->warnings), message;
         warning_log_next(&rest, &message);)
        json_string(j, NULL, message);
    json_close(j, ']');
}

static void write_json(const struct report *r)
{
    const struct selection *s = r->selection;
    struct json j = {.out = r->out};
    json_open(&j, NULL, '{');
    write_json_origin(&j, s->profile);
    write_text_or_null(&j, "event", profile_string(s->profile, s->event->name));
    write_text_or_null(&j, "unit", s->unit.name);
    weight_write(json_raw(&j, "total"), s->form, s->total.weight);
    if (s->form.is_signed)
        weight_write(json_raw(&j, "net"), s->form, s->net);
    write_json_count(&j, "samples", s->form.decimals, s->total.samples);
    write_json_count(&j, "truncated_samples", s->form.decimals, s->truncated.samples);
    write_json_events(&j, s->profile);
    if (r->options->callers)
        write_json_row(&j, "callee", &r->rows.callee, s->form, false);
    json_open(&j, "rows", '[');
    for (size_t i = 0; i < r->shown; i++)
        write_json_row(&j, NULL, &r->rows.items.data[i], s->form, r->options->lines);
    j.has_values = true; /* The closing bracket gets its own line, even without rows. */
    json_close(&j, ']');
    json_close(&j, '}');
}

/* Heaviest first, whatever the sign. Ties go by the other amount, and then by name. */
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
    return order ? order : frame_compare(a->frame, b->frame);
}

static void choose_rows(struct report *r)
{
    struct row *rows = r->rows.items.data;
    size_t count = 0;
    for (size_t i = 0; i < r->rows.items.count; i++)
        if (!row_is_empty(&rows[i]))
            rows[count++] = rows[i];
    qsort_r(rows, count, sizeof *rows, compare_rows, r);
    r->rows.items.count = count;
    r->shown = r->options->limit ? MIN(r->options->limit, count) : count;
}

static bool check_lines(const struct tree *tree, whet_error *err)
{
    for (size_t i = 0; i < tree->frames.count; i++)
        if (tree->frames.data[i].line)
            return true;
    return error_set(err, WHET_NOT_FOUND,
                     "no sample has a source line; that takes perf.data of a binary built with -g");
}

bool report_write(const struct selection *selection, const struct report_options *options,
                  struct output *out, whet_error *err)
{
    CLEANUP(tree_free) struct tree tree = {0};
    if (!tree_build(&tree, selection, TREE_NO_ROOT,
                    options->lines ? tree_by_line : tree_by_function, err) ||
        (options->lines && !check_lines(&tree, err)))
        return false;
    const struct frame *callee = NULL;
    if (options->callers && !(callee = callee_find(&tree, options->callers, err)))
        return false;
    struct report r = {.selection = selection, .options = options, .out = out};
    bool ok = rows_add_up(&r.rows, &tree, callee, err);
    if (ok) {
        choose_rows(&r);
        if (options->json)
            write_json(&r);
        else
            write_table(&r);
    }
    rows_free(&r.rows);
    return ok;
}
