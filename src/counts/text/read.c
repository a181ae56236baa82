/* SPDX-License-Identifier: MIT
 * Reads counts as text. Each entry is checked against the code, since a file from llvm-profgen does
 * not say which binary it is for. */
#include <endian.h>
#include <inttypes.h>

#include "base/fields.h"
#include "counts/context_text.h"
#include "counts/text/text.h"

struct reader {
    struct counts_by_event *by_event;
    struct counts *counts;         /* The counts of the current block's event. */
    struct stream_periods periods; /* What this file says of that event's periods. */
    uint64_t blocks_left; /* That event's blocks from the current one on; 0 without a note. */
    struct input *in;
    struct code *code;
    struct sample_tally *tally;
    uint64_t base;
    bool keeps_contexts, has_contexts;
    whet_bytes line; /* Its data is NULL at the end of the input. */
    /* These belong to the current block. */
    VEC(struct counts_entry) ranges;
    byte_buffer context, note;
};

static bool is_comment_or_blank(whet_bytes line)
{
    return line.size == 0 || line.data[0] == '#';
}

static whet_bytes take_line(whet_bytes *text)
{
    scan_text(text, "\xef\xbb\xbf");
    whet_bytes line = {0};
    while (text->size && is_comment_or_blank(line))
        line = text_trim(fields_take_line(text));
    return line;
}

static bool parse_entry(whet_bytes line, const char *arrow, struct counts_entry *out)
{
    return scan_hex(&line, &out->from) && scan_text(&line, arrow) && scan_hex(&line, &out->to) &&
           scan_text(&line, ":") && text_is_decimal(line, &out->count);
}

bool counts_has_contexts(whet_bytes start)
{
    return bytes_starts_with(take_line(&start), "[");
}

bool counts_is_text(whet_bytes start)
{
    if (counts_has_contexts(start))
        take_line(&start);
    uint64_t ranges, branches;
    struct counts_entry entry;
    if (!text_is_decimal(take_line(&start), &ranges))
        return false;
    if (ranges)
        return parse_entry(take_line(&start), "-", &entry);
    return text_is_decimal(take_line(&start), &branches) &&
           (branches == 0 || parse_entry(take_line(&start), "->", &entry));
}

static bool advance(struct reader *r, whet_error *err)
{
    while (input_next_line(r->in, &r->line))
        if (!is_comment_or_blank(r->line = text_trim(r->line)))
            return true;
    r->line = (whet_bytes){0};
    return input_check(r->in, err);
}

static bool expected(const struct reader *r, const char *what, whet_error *err)
{
    return error_set(err, WHET_MALFORMED, "%s:%" PRIu64 ": %s %s", input_name(r->in),
                     input_line_number(r->in), r->line.data ? "expected" : "it ends before", what);
}

static bool read_frame(struct reader *r, struct text_frame parsed, struct counts_frame *frame,
                       whet_error *err)
{
    whet_bytes rest = parsed.text;
    if (scan_text(&rest, "0x") && text_is_hex(rest, &frame->site)) {
        frame->site += r->base;
        frame->name = COUNTS_RESOLVED_CALL;
        struct code_function *ignored;
        return code_function_at(r->code, frame->site, &ignored, err);
    }
    if (!parsed.is_last && !parsed.has_site)
        return expected(r, "a context such as [main:3 @ f:1.2 @ g]", err);
    frame->site = parsed.is_last ? 0 : parsed.site;
    return strings_intern(&r->counts->names, parsed.is_last ? parsed.text : parsed.name,
                          &frame->name, err);
}

static bool parse_context(struct reader *r, whet_bytes rest, uint32_t *context, whet_error *err)
{
    *context = COUNTS_ROOT;
    if (!scan_text(&rest, "[") || !bytes_ends_with(rest, "]"))
        return expected(r, "a context in brackets", err);
    for (rest.size--; r->keeps_contexts && rest.size;) {
        struct counts_frame frame = {.caller = *context};
        if (!read_frame(r, context_text_next(&rest), &frame, err) ||
            !counts_enter(r->counts, frame, context, err))
            return false;
    }
    return true;
}

static bool read_number(struct reader *r, const char *what, uint64_t *count, whet_error *err)
{
    return text_is_decimal(r->line, count) ? advance(r, err) : expected(r, what, err);
}

static bool read_entry(struct reader *r, const char *arrow, struct counts_entry *entry,
                       whet_error *err)
{
    if (!parse_entry(r->line, arrow, entry))
        return expected(r, arrow[1] ? "a branch, FROM->TO:COUNT" : "a range, FIRST-LAST:COUNT",
                        err);
    entry->from += r->base;
    entry->to += r->base;
    return advance(r, err);
}

static uint64_t weight_of(const struct reader *r, uint64_t count)
{
    return saturating_times(count, MAX(r->periods.unit, 1U));
}

static bool add_branch(struct reader *r, struct counts_entry branch, whet_error *err)
{
    const struct classified *from, *to;
    if (!code_instruction_at(r->code, branch.from, &from, err) ||
        !code_instruction_at(r->code, branch.to, &to, err))
        return false;
    branch.count = weight_of(r, branch.count);
    branch.from = from ? branch.from : COUNTS_OUTSIDE;
    return !to || branch.count == 0 || counts_add(&r->counts->branches, branch, err);
}

static bool add_ranges(struct reader *r, uint32_t context, bool has_branches, whet_error *err)
{
    bool is_plain = !has_branches && !r->has_contexts && !r->periods.samples;
    for (size_t i = 0; is_plain && i < r->ranges.count; i++)
        is_plain = r->ranges.data[i].from == r->ranges.data[i].to;
    struct sample_tally *tally = r->tally;
    for (size_t i = 0; i < r->ranges.count; i++) {
        struct counts_entry range = r->ranges.data[i];
        range.context = context;
        range.count = weight_of(r, range.count);
        bool fits;
        if (!code_falls_through(r->code, range.from, range.to, &fits, err))
            return false;
        uint64_t samples = stream_periods_divide(r->periods, range.count);
        tally->ranges = saturating_add(tally->ranges, samples);
        tally->impossible_ranges = saturating_add(tally->impossible_ranges, fits ? 0 : samples);
        tally->plain_in_counts = saturating_add(tally->plain_in_counts, is_plain ? range.count : 0);
        if (fits && range.count &&
            !counts_add(is_plain ? &r->counts->samples : &r->counts->ranges, range, err))
            return false;
    }
    return true;
}

static bool take_range(struct reader *r, struct counts_entry range, whet_error *err)
{
    uint64_t mark = range.from - r->base;
    if (range.from == range.to && mark >> 48 == COUNTS_NOTE_TAG) {
        uint64_t bytes = htobe64(mark << 16);
        return buffer_append(&r->note, &bytes, COUNTS_NOTE_PER_MARK, err);
    }
    if (range.from != range.to || mark >> 48 != COUNTS_MARK_TAG)
        return vec_push(&r->ranges, err, range);
    return mark == counts_mark_of(r->code) ||
           error_set(err, WHET_NOT_FOUND,
                     "%s: these counts are of another build than %s; name the binary that they "
                     "were made with",
                     input_name(r->in), r->code->binary->path);
}

static bool scan_positive(whet_bytes *text, uint64_t *value)
{
    whet_bytes word;
    return scan_word(text, &word) && text_is_decimal(word, value) && *value;
}

static bool is_printable_word(whet_bytes word)
{
    for (size_t i = 0; i < word.size; i++)
        if (word.data[i] <= ' ' || word.data[i] > '~')
            return false;
    return word.size > 0;
}

static bool enter_event(struct reader *r, whet_bytes event, whet_error *err)
{
    struct event_counts *of_event = counts_of_event(r->by_event, event, err);
    if (!of_event)
        return false;
    stream_periods_add(&of_event->periods, r->periods);
    r->counts = &of_event->counts;
    return true;
}

/* The current block has a note, so it is the first of an event. Switches to that event's counts,
 * and enters the block's context there. */
static bool start_event(struct reader *r, uint32_t *context, whet_error *err)
{
    whet_bytes rest = {r->note.data, r->note.count};
    struct stream_periods *periods = &r->periods;
    if (r->blocks_left || rest.size > COUNTS_MAX_NOTE || !scan_positive(&rest, &periods->samples) ||
        !scan_positive(&rest, &periods->sum) || !scan_positive(&rest, &periods->unit) ||
        !scan_positive(&rest, &r->blocks_left) || !is_printable_word(text_trim(rest)) ||
        periods->sum / periods->unit < periods->samples)
        return error_set(err, WHET_MALFORMED,
                         "%s:%" PRIu64 ": the marks of periods before this line are damaged",
                         input_name(r->in), input_line_number(r->in));
    return enter_event(r, text_trim(rest), err) &&
           (!r->has_contexts ||
            parse_context(r, (whet_bytes){r->context.data, r->context.count}, context, err));
}

static bool read_block(struct reader *r, whet_error *err)
{
    struct counts_entry entry = {0};
    uint64_t ranges, branches;
    r->ranges.count = r->context.count = r->note.count = 0;
    r->has_contexts = bytes_starts_with(r->line, "[");
    if (r->blocks_left == 0) {
        r->periods = (struct stream_periods){0};
        if (!enter_event(r, bytes_of(""), err))
            return false;
    }
    if (r->has_contexts &&
        !(parse_context(r, r->line, &entry.context, err) &&
          buffer_append(&r->context, r->line.data, r->line.size, err) && advance(r, err)))
        return false;
    if (!read_number(r, "the number of ranges", &ranges, err))
        return false;
    for (uint64_t i = 0; i < ranges; i++)
        if (!read_entry(r, "-", &entry, err) || !take_range(r, entry, err))
            return false;
    if ((r->note.count && !start_event(r, &entry.context, err)) ||
        !read_number(r, "the number of branches", &branches, err))
        return false;
    for (uint64_t i = 0; i < branches; i++)
        if (!read_entry(r, "->", &entry, err) || !add_branch(r, entry, err))
            return false;
    r->blocks_left -= r->blocks_left > 0;
    return add_ranges(r, entry.context, branches > 0, err);
}

bool counts_read(struct counts_by_event *by_event, struct input *in, struct code *code,
                 enum counts_origin origin, bool keeps_contexts, struct sample_tally *tally,
                 whet_error *err)
{
    struct reader r = {.by_event = by_event,
                       .in = in,
                       .code = code,
                       .tally = tally,
                       .base = counts_base(code, origin),
                       .keeps_contexts = keeps_contexts};
    bool ok = advance(&r, err);
    while (ok && (r.line.data || r.blocks_left))
        ok = read_block(&r, err);
    vec_free(&r.context);
    vec_free(&r.note);
    vec_free(&r.ranges);
    return ok && (!input_was_cut(in) || expected(&r, "the end of its gzip data", err));
}
