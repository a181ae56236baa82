/* SPDX-License-Identifier: MIT
 * Writes an annotation for a terminal. Shares are of the subject's total. */
#include <inttypes.h>

#include "base/escape.h"
#include "base/scan.h"
#include "view/annotate/parts.h"
#include "view/fit.h"
#include "view/quantity.h"

#define BOLD "1"
#define DIM "2"
#define HOT "31"
#define PLAIN ""
#define GAP "⋮"

enum {
    TAB_STOP = 8,
    SHOWN_CALLEES = 3,
    HOT_PERCENT = 5,
    COLUMNS_BEFORE_A_NAME = 56,
};

struct writer {
    const struct annotation *a;
    struct output *out;
    bool has_counts, has_taken;
};

static void style(const struct writer *w, const char *code)
{
    if (w->a->options->color)
        output_format(w->out, "\033[%sm", code);
}

static bool reaches(const struct annotation *a, struct amount amount, unsigned percent)
{
    return (double)magnitude(a, amount) * 100 >= (double)magnitude(a, a->share.total) * percent;
}

static struct quantity share_of(const struct annotation *a, struct amount part)
{
    return part.weight ? quantity_of_share(a->selection, part.weight, magnitude(a, a->share.total))
                       : (struct quantity){0};
}

static void write_cells(const struct writer *w, const char *self, const char *total,
                        const char *count, const char *taken)
{
    output_format(w->out, "%7s %7s ", self, total);
    if (w->has_counts)
        output_format(w->out, "%11s ", count);
    if (w->has_taken)
        output_format(w->out, "%7s ", taken);
}

static void write_figures(const struct writer *w, const struct share *share, uint64_t executions,
                          const char *taken)
{
    style(w, share->total.weight && reaches(w->a, share->total, HOT_PERCENT) ? HOT : PLAIN);
    write_cells(w, share_of(w->a, share->self).text, share_of(w->a, share->total).text,
                executions ? quantity_count(executions).text : "", taken);
    style(w, PLAIN);
}

static void write_source_text(struct output *out, whet_bytes text)
{
    size_t column = 0;
    for (text = text_trim_end(text); text.size;) {
        whet_bytes piece = text_until(text, "\t");
        escape_terminal(out, piece);
        column += escape_terminal_width(piece);
        size_t spaces = piece.size < text.size ? TAB_STOP - column % TAB_STOP : 0;
        output_format(out, "%*s", (int)spaces, "");
        column += spaces;
        text = bytes_from(text, piece.size + 1);
    }
    output_text(out, "\n");
}

static void write_name(const struct writer *w, whet_bytes name)
{
    fit_name(w->out, name, fit_room(w->a->options->width, COLUMNS_BEFORE_A_NAME));
}

static void write_label(const struct writer *w, const char *label)
{
    style(w, BOLD);
    output_format(w->out, "%-11s", label);
    style(w, PLAIN);
}

static void write_amount(const struct writer *w, const char *label, struct amount amount)
{
    const struct selection *s = w->a->selection;
    write_label(w, label);
    escape_terminal(w->out, bytes_of(quantity_of_weight_with_unit(s, amount.weight).text));
    if (quantity_has_samples(s))
        output_format(w->out, " in %s",
                      quantity_with_unit(amount.samples, weight_unit_of(UNIT_SAMPLES)).text);
    output_format(w->out, ", %s of ", quantity_of_share(s, amount.weight, s->total.weight).text);
    escape_terminal(w->out, bytes_of(selection_describe_event(s).text));
    output_text(w->out, "\n");
}

static void write_heading(const struct writer *w)
{
    const struct annotation *a = w->a;
    write_label(w, "Function");
    escape_terminal(w->out, a->subject->name);
    output_text(w->out, a->subject->module.size ? " in " : "");
    escape_terminal(w->out, bytes_basename(a->subject->module));
    output_text(w->out, "\n");
    write_amount(w, "Self", a->share.self);
    write_amount(w, "Total", a->share.total);
    if (!w->has_counts)
        return;
    write_label(w, "Counts");
    output_format(w->out,
                  "executions within %s branch records, which hold only a part of the run\n",
                  quantity_count(a->branch_records).text);
}

static void write_titles(const struct writer *w, const char *rest, whet_bytes subject,
                         const char *remark)
{
    output_text(w->out, "\n");
    style(w, BOLD);
    write_cells(w, "Self%", "Total%", "Count", "Taken");
    output_text(w->out, rest);
    escape_terminal(w->out, subject);
    output_text(w->out, remark);
    style(w, PLAIN);
    output_text(w->out, "\n");
}

static void write_callees(const struct writer *w, const struct annotated_line *line,
                          const struct line_callee **next)
{
    const struct annotation *a = w->a;
    const struct line_callee *end = a->callees.data + a->callees.count;
    for (size_t shown = 0;
         *next < end && (*next)->file == line->file && (*next)->line == line->line; ++*next) {
        if (shown++ >= SHOWN_CALLEES || !reaches(a, (*next)->share.total, 1))
            continue;
        style(w, DIM);
        write_cells(w, "", "", "", "");
        output_format(w->out, "%7s ↳ %s ", "", share_of(a, (*next)->share.total).text);
        write_name(w, (*next)->frame.name);
        output_text(w->out, (*next)->frame.inlined ? " (inlined)" : "");
        style(w, PLAIN);
        output_text(w->out, "\n");
    }
}

/* Writes the lines after `last`, up to and including `until`. */
static void write_cold_lines(const struct writer *w, const struct source *source, uint64_t last,
                             uint64_t until)
{
    for (uint64_t n = last + 1; n <= MIN(until, source_line_count(source)); n++) {
        write_cells(w, "", "", "", "");
        output_format(w->out, "%6" PRIu64 "  ", n);
        write_source_text(w->out, source_line(source, (uint32_t)n));
    }
}

/* Of the lines between `last` and `next`, writes those that are near either. */
static void write_between(const struct writer *w, const struct source *source, uint64_t last,
                          uint64_t next)
{
    uint64_t context = w->a->options->context;
    if (next - last > 2 * context + 2 && source->fit) {
        write_cold_lines(w, source, last, last + context);
        write_cells(w, "", "", "", "");
        output_format(w->out, "%5s" GAP "\n", "");
        last = next - context - 1;
    }
    write_cold_lines(w, source, last, next - 1);
}

static const char *remark_on(const struct source *source)
{
    static const char *const remarks[] = {[SOURCE_MISSING] = " (not found)",
                                          [SOURCE_DIFFERENT] = " (not the file that was compiled)",
                                          [SOURCE_NEWER] = " (newer than the binary)",
                                          [SOURCE_UNCHECKED] = "",
                                          [SOURCE_SAME] = ""};
    return remarks[source->fit];
}

/* The function ends at the first closing brace that is indented like its first line. */
static uint64_t last_line_to_show(const struct writer *w, const struct annotated_file *file)
{
    whet_bytes first = source_line(&file->source, file->wanted.start_line);
    size_t indent = first.size - text_trim_start(first).size;
    uint64_t n = file->wanted.last_line;
    uint64_t most = MIN(n + w->a->options->context, source_line_count(&file->source));
    for (; n < most; n++)
        if (first.size &&
            bytes_starts_with(bytes_from(source_line(&file->source, (uint32_t)n), indent), "}"))
            break;
    return n;
}

static void write_file(const struct writer *w, const struct annotated_line **line,
                       const struct line_callee **callee)
{
    const struct annotation *a = w->a;
    const struct annotated_file *file = &a->files.data[(*line)->file];
    const struct source *source = &file->source;
    write_titles(w, "  Line  ", source->fit ? bytes_of(source->path) : file->wanted.path,
                 file->wanted.path.size ? remark_on(source) : "(no file)");
    uint64_t last = 0, context = a->options->context;
    for (; *line < a->lines.data + a->lines.count && &a->files.data[(*line)->file] == file;
         ++*line) {
        uint32_t n = (*line)->line, start = file->wanted.start_line;
        if (n && !last && start && start < n)
            write_cold_lines(w, source, start - 1, last = start);
        if (n && !last)
            write_cold_lines(w, source, n - 1 - (start == n ? 0 : MIN(n - 1, context)), n - 1);
        else if (n)
            write_between(w, source, last, n);
        write_figures(w, &(*line)->share, (*line)->executions, "");
        if (n)
            output_format(w->out, "%6" PRIu32 "  ", n);
        write_source_text(w->out,
                          n ? source_line(source, n) : bytes_of("     ?  (code without a line)"));
        write_callees(w, *line, callee);
        last = n;
    }
    if (last)
        write_cold_lines(w, source, last, last_line_to_show(w, file));
}

static bool is_same_place(const struct inline_frame *a, const struct inline_frame *b)
{
    return a->file == b->file && a->line == b->line && bytes_equal(a->name, b->name);
}

/* Writes each of the instruction's lines that `before` does not share, the subject's own first. */
static void write_places(const struct writer *w, const struct annotated_instruction *in,
                         const struct annotated_instruction *before, unsigned lanes, uint8_t above)
{
    size_t shared = 0;
    while (before && shared < MIN(in->frame_count, before->frame_count) &&
           is_same_place(&in->frames[in->frame_count - 1 - shared],
                         &before->frames[before->frame_count - 1 - shared]))
        shared++;
    if (shared && shared == in->frame_count && shared < before->frame_count)
        shared--;
    for (size_t depth = shared; depth < in->frame_count; depth++) {
        const struct inline_frame *frame = &in->frames[in->frame_count - 1 - depth];
        const struct annotated_file *file = &w->a->files.data[frame->file];
        write_cells(w, "", "", "", "");
        output_format(w->out, "%10s", "");
        jumps_draw(w->out, lanes, above, NULL);
        style(w, DIM);
        output_format(w->out, "; %*s", (int)(2 * MIN(depth, (size_t)TAB_STOP)), "");
        if (depth)
            write_name(w, frame->name);
        output_text(w->out, depth ? " (inlined) " : "");
        escape_terminal(w->out, bytes_of(fit_place(file->wanted.path, frame->line).text));
        style(w, PLAIN);
        whet_bytes text = text_trim(source_line(&file->source, frame->line));
        output_text(w->out, text.size ? "  " : "");
        write_source_text(w->out, text);
    }
}

static void write_instruction(const struct writer *w, const struct annotated_instruction *in,
                              unsigned lanes, uint8_t above, const struct jump_row *row)
{
    bool has_rate = in->at.kind == BRANCH_CONDITIONAL && in->executions;
    write_figures(w, &in->share, in->executions,
                  has_rate ? quantity_share(in->taken, in->executions).text : "");
    output_format(w->out, "%8" PRIx64 "  ", in->at.address);
    jumps_draw(w->out, lanes, above, row);
    output_format(w->out, "    %s%s", in->text, in->target ? " <" : "");
    if (in->target)
        write_name(w, bytes_of(in->target));
    output_text(w->out, in->target ? ">\n" : "\n");
}

/* Sets `shown` to the part's instructions that are near one with samples, and returns how many. */
static size_t choose_instructions(const struct annotation *a, const struct part *part,
                                  const struct annotated_instruction **shown)
{
    const struct annotated_instruction *all = &a->instructions.data[part->first];
    size_t count = 0, next = 0, context = a->options->context;
    for (size_t i = 0; i < part->count; i++) {
        if (!all[i].share.latest && !all[i].executions)
            continue;
        for (next = MAX(next, i - MIN(i, context)); next < part->count && next <= i + context;)
            shown[count++] = &all[next++];
    }
    return count;
}

/* `shown` and `rows` have an item for each instruction of the annotation. */
struct layout {
    const struct annotated_instruction **shown;
    struct jump_row *rows;
    size_t count;
    unsigned lanes;
};

static bool lay_out(const struct annotation *a, const struct part *part, struct layout *l,
                    whet_error *err)
{
    l->count = choose_instructions(a, part, l->shown);
    for (size_t i = 0; i < l->count; i++) {
        const struct classified *at = &l->shown[i]->at;
        l->rows[i] = (struct jump_row){
            .address = at->address,
            .target = branch_is_direct_jump(at->kind) ? classified_target(at) : 0};
    }
    return jumps_lay_out(l->rows, l->count, &l->lanes, err);
}

static void write_part(const struct writer *w, const struct part *part, const struct layout *l)
{
    write_titles(w, part->is_host ? " Address  inlined into " : " Address  ", part->symbol, "");
    for (size_t i = 0; i < l->count; i++) {
        const struct annotated_instruction *in = l->shown[i], *before = i ? l->shown[i - 1] : NULL;
        uint8_t above = i ? l->rows[i - 1].below : 0;
        if (before && before->at.address + before->at.size != in->at.address) {
            write_cells(w, "", "", "", "");
            output_format(w->out, "%7s" GAP "  ", "");
            jumps_draw(w->out, l->lanes, above, NULL);
            output_text(w->out, "\n");
            before = NULL;
        }
        write_places(w, in, before, l->lanes, above);
        write_instruction(w, in, l->lanes, above, &l->rows[i]);
    }
}

static bool write_instructions(const struct writer *w, whet_error *err)
{
    const struct annotation *a = w->a;
    AUTO_FREE struct layout *layouts = heap_new(struct layout, a->parts.count, err);
    AUTO_FREE struct jump_row *rows = heap_new(struct jump_row, a->instructions.count, err);
    AUTO_FREE const struct annotated_instruction **shown =
        heap_new(const struct annotated_instruction *, a->instructions.count, err);
    if (!layouts || !rows || !shown)
        return false;
    for (size_t i = 0; i < a->parts.count; i++) {
        const struct part *part = &a->parts.data[i];
        layouts[i] = (struct layout){.shown = shown + part->first, .rows = rows + part->first};
        if (!lay_out(a, part, &layouts[i], err))
            return false;
    }
    write_heading(w);
    for (size_t i = 0; i < a->parts.count; i++)
        write_part(w, &a->parts.data[i], &layouts[i]);
    return true;
}

bool annotation_write_text(const struct annotation *a, struct output *out, whet_error *err)
{
    struct writer w = {.a = a, .out = out, .has_counts = a->branch_records};
    w.has_taken = w.has_counts && a->options->shows_instructions;
    if (a->options->shows_instructions)
        return write_instructions(&w, err);
    write_heading(&w);
    const struct line_callee *callee = a->callees.data;
    for (const struct annotated_line *line = a->lines.data; line < a->lines.data + a->lines.count;)
        write_file(&w, &line, &callee);
    return true;
}
