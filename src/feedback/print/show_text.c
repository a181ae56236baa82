/* SPDX-License-Identifier: MIT
 * Prints a feedback profile as the text of `llvm-profdata show`. */
#include "feedback/print/printer.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/escape.h"

static void print_indented(const struct printer *p, size_t indent, const char *text)
{
    text_write_indent(p->out, indent);
    output_text(p->out, text);
}

static void print_site(const struct printer *p, size_t indent, uint64_t site, const char *text)
{
    text_write_indent(p->out, indent + 2);
    text_write_site(p->out, site);
    output_text(p->out, text);
}

static void print_targets(const struct printer *p, const struct feedback_target *targets,
                          size_t count)
{
    for (size_t i = 0; i < count; i++) {
        output_text(p->out, " ");
        escape_terminal(p->out, feedback_name(p->f, targets[i].name));
        output_text(p->out, ":");
        output_number(p->out, targets[i].count);
    }
}

static void print_vtables(const struct printer *p, const struct feedback_body *body, uint64_t site,
                          size_t indent)
{
    struct feedback_target *first;
    size_t count = feedback_targets_at(&body->vtables, site, &first);
    if (count) {
        print_site(p, indent, site, ": vtables:");
        print_targets(p, first, count);
        output_text(p->out, " \n");
    }
}

static bool print_lines(struct printer *p, const struct feedback_body *body, size_t indent)
{
    print_indented(p, indent,
                   body->lines.count ? "Samples collected in the function's body {\n"
                                     : "No samples collected in the function's body\n");
    p->targets.next = 0;
    for (size_t i = 0; i < body->lines.count; i++) {
        struct feedback_line line = body->lines.data[i];
        if (!target_walk_next(&p->targets, body, line.site, p->err))
            return false;
        print_site(p, indent, line.site, ": ");
        output_number(p->out, line.count);
        if (p->targets.ranked.count)
            output_text(p->out, ", calls:");
        print_targets(p, p->targets.ranked.data, p->targets.ranked.count);
        output_text(p->out, "\n");
        print_vtables(p, body, line.site, indent);
    }
    if (body->lines.count)
        print_indented(p, indent, "}\n");
    return true;
}

static bool print_body(struct printer *p, const struct feedback_body *body, size_t indent)
{
    output_text(p->out, ": ");
    if (body->checksum)
        output_format(p->out, "CFG checksum %" PRIu64 "\n", body->checksum);
    output_format(p->out, "%" PRIu64 ", %" PRIu64 ", %" PRIu32 " sampled lines\n", body->total,
                  body->head, body->lines.count);
    if (!print_lines(p, body, indent))
        return false;
    print_indented(p, indent,
                   body->callees.count ? "Samples collected in inlined callsites {\n"
                                       : "No inlined callsites in this function\n");
    for (size_t i = 0; i < body->callees.count; i++) {
        struct feedback_callee callee = body->callees.data[i];
        print_site(p, indent, callee.site, ": inlined callee: ");
        escape_terminal(p->out, feedback_name(p->f, callee.body->name));
        if (!print_body(p, callee.body, indent + 4))
            return false;
        if (i + 1 == body->callees.count || body->callees.data[i + 1].site != callee.site)
            print_vtables(p, body, callee.site, indent);
    }
    if (body->callees.count)
        print_indented(p, indent, "}\n");
    return true;
}

static bool print_name(struct printer *p, const struct feedback_function *function)
{
    if (!text_of_function(p->f, function, &p->name, p->err))
        return false;
    escape_terminal(p->out, (whet_bytes){p->name.data, p->name.count});
    return true;
}

static void print_summary(const struct feedback_summary *s, struct output *out)
{
    output_format(out,
                  "Total functions: %" PRIu64 "\nMaximum function count: %" PRIu64
                  "\nMaximum internal block count: 0\nTotal number of blocks: %" PRIu64
                  "\nTotal count: %" PRIu64 "\n",
                  s->functions, s->max_head, s->lines, s->total);
    show_text_cutoffs(s, out);
}

void show_text_cutoffs(const struct feedback_summary *summary, struct output *out)
{
    output_text(out, "Detailed summary:\n");
    for (size_t i = 0; i < summary->entry_count; i++) {
        struct summary_entry entry = summary->entries[i];
        /* LLVM works in single precision, which shows in the last digit. */
        float share = summary->lines ? 100.F * (float)entry.lines / (float)summary->lines : 0;
        output_format(out,
                      "%" PRIu64 " blocks (%.2f%%) with count >= %" PRIu64
                      " account for %.6g%% of the total counts.\n",
                      entry.lines, share, entry.min_count,
                      (double)entry.cutoff * 100 / (double)SUMMARY_SCALE);
    }
}

void write_at_column(struct output *out, size_t *column, size_t wanted, const char *format, ...)
{
    char text[64];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    size_t gap = wanted > *column ? wanted - *column : wanted > 0;
    text_write_indent(out, gap);
    output_text(out, text);
    *column += gap + strlen(text);
}

static bool print_hot(struct printer *p)
{
    const struct hot_functions hot = p->hot;
    output_format(p->out,
                  "%zu out of %" PRIu64 " functions with profile (%.2f%%) are considered hot "
                  "functions (max sample >= %" PRIu64 ").\n%" PRIu64 " out of %" PRIu64
                  " profile counts (%.2f%%) are from hot functions.\n"
                  " Total sample (%%)       Max sample        Entry sample    Function name\n",
                  hot.list.count, hot.all_count, overlap_share(hot.list.count, hot.all_count) * 100,
                  hot.threshold, hot.total, hot.all_total,
                  overlap_share(hot.total, hot.all_total) * 100);
    bool ok = true;
    for (size_t i = 0; ok && i < hot.shown; i++) {
        const struct feedback_body *body = &hot.list.data[i]->body;
        size_t column = 0;
        write_at_column(p->out, &column, 1, "%" PRIu64 " (%.2f%%)", body->total,
                        percent_of(body->total, hot.all_total));
        write_at_column(p->out, &column, 24, "%" PRIu64, feedback_line_totals(body, 0).max);
        write_at_column(p->out, &column, 42, "%" PRIu64, feedback_head_estimate(p->f, body));
        write_at_column(p->out, &column, 58, "%s", "");
        ok = print_name(p, hot.list.data[i]);
        output_text(p->out, "\n");
    }
    return ok;
}

bool show_text(struct printer *p)
{
    struct output *out = p->out;
    for (size_t i = 0; !out->failure && i < p->functions.count; i++) {
        output_text(out, "Function: ");
        if (!print_name(p, p->functions.data[i]) || !print_body(p, &p->functions.data[i]->body, 0))
            return false;
    }
    if (p->options->symbols)
        output_text(out, "======== Dump profile symbol list ========\n");
    for (size_t i = 0; p->options->symbols && i < p->f->symbols.count; i++) {
        escape_terminal(out, p->f->symbols.data[i]);
        output_text(out, "\n");
    }
    if (p->options->summary)
        print_summary(&p->summary, out);
    return !p->options->hot || print_hot(p);
}
