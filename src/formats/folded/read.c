/* SPDX-License-Identifier: MIT
 * Reads folded stacks as the event "folded". The format has no unit, so weights count as samples.
 * Most lines start like the previous line, so only the frames that differ are looked up. */
#include <inttypes.h>

#include "base/scan.h"
#include "formats/folded/sums.h"
#include "profile/stack_cache.h"

enum {
    STACKS_TO_JUDGE = 512,
    THOUSAND = 1000,
    ZEROS_IN_COUNTERS = 3,
};

struct reader {
    struct profile *profile;
    struct input *in;
    byte_buffer previous; /* The text of the previous stack. */
    stack_cache frames;   /* A frame's key is where its text ends in `previous`. */
    struct folded_sums sums;
    /* A line is added only once the next is seen, since cut gzip data may shorten its weight. */
    uint32_t stack;
    struct exact_number weight;
    uint32_t last_stack; /* Of the last line that was added. */

    uint64_t stacks, first_line, last_line; /* The lines with a weight: their count and range. */
    /* Lines of a single frame that suggest a list or a table: indented, with an aligned weight, or
     * with a weight of 0. */
    uint64_t indented_names, padded_names, zero_names;
    bool has_one_column; /* The file has the comment FOLDED_ONE_COLUMN. */
    struct listing dropped;
    /* The first unreadable weight. It is reported only if the text proves to be folded stacks. */
    whet_error bad_weight;
    /* A dot may separate thousands if all other weights are whole numbers below 1000. */
    whet_error dotted_weight; /* About the first weight such as 1.024. */
    bool has_small_weight;    /* Some weight is a whole number below 1000. */
    bool has_other_weight;    /* Some weight is of neither kind. */
};

static bool is_blank(uint8_t byte)
{
    return text_is_blank(byte) || byte == '\r';
}

static whet_bytes trim(whet_bytes text)
{
    while (text.size && is_blank(text.data[text.size - 1]))
        text.size--;
    while (text.size && is_blank(text.data[0]))
        text = bytes_from(text, 1);
    return text;
}

#define line_error(r, err, status, format, ...)                                                    \
    error_set(err, status, "%s: line %" PRIu64 ": " format, input_name((r)->in),                   \
              input_line_number((r)->in), ##__VA_ARGS__)

static void note_separator(struct reader *r, whet_bytes word)
{
    whet_bytes rest = word;
    uint64_t number;
    bool is_small = scan_decimal(&rest, &number) && number < THOUSAND;
    if (is_small && rest.size == 0)
        r->has_small_weight = true;
    else if (!is_small || number == 0 || rest.size != strlen(".000") || rest.data[0] != '.')
        r->has_other_weight = true;
    else if (r->dotted_weight.status == WHET_OK)
        line_error(r, &r->dotted_weight, WHET_UNSUPPORTED,
                   "the weight %.*s may have a fraction or thousands; write thousands without a "
                   "dot, or give every weight its decimals",
                   BYTES(word));
}

static COLD void note_bad_weight(struct reader *r, whet_bytes word, enum number_syntax syntax)
{
    word.size = MIN(word.size, 40);
    if (r->bad_weight.status != WHET_OK)
        return;
    if (syntax == NUMBER_TOO_LARGE)
        line_error(r, &r->bad_weight, WHET_OVER_LIMIT, "the count does not fit 64 bits");
    else
        line_error(r, &r->bad_weight, WHET_UNSUPPORTED,
                   "the weight %.*s is not a plain number; write a dot before a fraction, and "
                   "nothing between thousands",
                   BYTES(word));
}

static size_t common_prefix(whet_bytes a, whet_bytes b)
{
    const size_t block = 32, word = 8;
    size_t size = MIN(a.size, b.size), same = 0;
    while (same + block <= size && memcmp(a.data + same, b.data + same, block) == 0)
        same += block;
    while (same + word <= size && memcmp(a.data + same, b.data + same, word) == 0)
        same += word;
    while (same < size && a.data[same] == b.data[same])
        same++;
    return same;
}

static bool intern_stack(struct reader *r, whet_bytes text, uint32_t *stack, whet_error *err)
{
    size_t same = common_prefix(text, (whet_bytes){r->previous.data, r->previous.count});
    stack_cache *frames = &r->frames;
    while (frames->count && frames->data[frames->count - 1].value >= same)
        frames->count--;
    size_t start = frames->count ? frames->data[frames->count - 1].value + 1 : 0;
    *stack = frames->count ? frames->data[frames->count - 1].stack : 0;
    for (size_t end; start <= text.size; start = end + 1) {
        const uint8_t *separator = memchr(text.data + start, ';', text.size - start);
        end = separator ? (size_t)(separator - text.data) : text.size;
        uint32_t location;
        whet_bytes name = {text.data + start, end - start};
        if (!profile_intern_name(r->profile, name, &location, err) ||
            !stack_cache_add(frames, r->profile, frames->count, (struct stack_key){.value = end},
                             location, stack, err))
            return false;
    }
    r->previous.count = same;
    return buffer_append(&r->previous, text.data + same, text.size - same, err);
}

/* A function's name may also start with "#" or "//", as JavaScript's private methods do. "#0"
 * starts a backtrace. */
static bool is_comment(whet_bytes line)
{
    whet_bytes rest = line;
    return (scan_text(&rest, "#") || scan_text(&rest, "//")) &&
           (rest.size == 0 || is_blank(rest.data[0]) ||
            (!text_is_digit(rest.data[0]) && !folded_final_number(line).size));
}

/* Whether a lone CR follows a count, so that several lines would pass for one. */
static bool has_cr_line_ends(whet_bytes line)
{
    const uint8_t *end = line.data + line.size;
    for (const uint8_t *cr = line.data; (cr = memchr(cr, '\r', (size_t)(end - cr))); cr++)
        if (folded_final_number((whet_bytes){line.data, (size_t)(cr - line.data)}).size)
            return true;
    return false;
}

/* A first line such as "Version 1.2.3" or "Samples in all 1,024", but not "main 1,024". */
static bool is_title(const struct reader *r, whet_bytes text, whet_bytes number)
{
    return r->stacks == 0 && r->dropped.count == 0 && !scan_past(&text, ";") &&
           (scan_past(&text, " ") || !scan_past(&number, ","));
}

static bool read_line(struct reader *r, whet_bytes line, whet_error *err)
{
    bool is_indented = line.size && text_is_blank(line.data[0]);
    /* Concatenated files may each start with a byte order mark. */
    line = trim(bytes_from(line, bytes_starts_with(line, "\xef\xbb\xbf") ? 3 : 0));
    if (line.size && has_cr_line_ends(line))
        return line_error(r, err, WHET_UNSUPPORTED,
                          "lines end in CR alone; convert them with tr '\\r' '\\n'");
    if (line.size == 0 || is_comment(line)) {
        r->has_one_column |= bytes_is(line, FOLDED_ONE_COLUMN);
        return true;
    }
    whet_bytes word = folded_final_number(line);
    whet_bytes text = trim((whet_bytes){line.data, line.size - word.size});
    enum number_syntax syntax = weight_parse(word, &r->weight);
    if (word.size == 0 || (syntax == NUMBER_MALFORMED && is_title(r, text, word))) {
        listing_add(&r->dropped, "%" PRIu64, input_line_number(r->in));
        return true;
    }
    if (syntax != NUMBER_READ) {
        note_bad_weight(r, word, syntax);
        r->weight = (struct exact_number){0};
    } else if (!r->has_other_weight) {
        note_separator(r, word);
    }
    bool is_padded = line.size > text.size + word.size + 1;
    bool is_zero = syntax == NUMBER_READ && !r->weight.digits;
    if ((is_indented || is_padded || is_zero) && !memchr(text.data, ';', text.size)) {
        r->indented_names += is_indented;
        r->padded_names += is_padded;
        r->zero_names += is_zero;
    }
    r->last_line = input_line_number(r->in);
    r->first_line = r->stacks++ ? r->first_line : r->last_line;
    return intern_stack(r, text, &r->stack, err);
}

/* Adds the stack of the line before, which is known to be whole once more input follows it. */
static bool add_held_stack(struct reader *r, whet_error *err)
{
    if (!r->stack)
        return true;
    r->last_stack = r->stack;
    r->stack = 0;
    return folded_sums_add(&r->sums, r->last_stack, r->weight, 1, err);
}

static bool read_lines(struct reader *r, whet_error *err)
{
    for (whet_bytes line; input_next_line(r->in, &line);)
        if (!add_held_stack(r, err) || !read_line(r, line, err))
            return false;
    if (!input_check(r->in, err))
        return false;
    if (!input_was_cut(r->in))
        return add_held_stack(r, err);
    r->stacks -= r->stack != 0;
    return true;
}

static enum folded_form form_of(const struct profile *profile, uint32_t stack)
{
    uint32_t root = stack;
    while (profile->stacks.data[root].caller)
        root = profile->stacks.data[root].caller;
    whet_bytes name = folded_innermost_name(profile, stack);
    return root == stack ? folded_form_of_name(name)
                         : folded_form_of_calls(folded_innermost_name(profile, root), name);
}

/* Counts lines by their form, from stacks spread over the whole file. */
static void count_forms(const struct reader *r, const struct folded_sums *sums,
                        double lines[FOLDED_FORMS])
{
    size_t stride = sums->items.count / STACKS_TO_JUDGE + 1;
    for (size_t i = 0; i < sums->items.count; i += stride) {
        const struct folded_sum *sum = &sums->items.data[i];
        if (sum->stack)
            lines[form_of(r->profile, sum->stack)] += (double)sum->lines * (double)stride;
    }
}

/* Drops a first or last line such as "Samples of run 3" or "Total: 120". */
static void drop_heading(struct reader *r, struct folded_sum *sum, uint64_t line)
{
    const struct profile_stack *stack = &r->profile->stacks.data[sum->stack];
    if (!sum->stack || sum->lines > 1 || stack->caller || stack->first_callee ||
        !folded_is_heading(folded_innermost_name(r->profile, sum->stack)))
        return;
    sum->stack = 0;
    listing_add(&r->dropped, "%" PRIu64, line);
}

/* No profiler aligns its weights, or lists many functions that had no samples. In two columns,
 * though, 0 stands for a stack that one side lacks. */
static bool is_table(const struct reader *r, bool has_columns)
{
    return (r->padded_names > 1 && 2 * r->padded_names > r->stacks) ||
           (!has_columns && r->zero_names >= ZEROS_IN_COUNTERS && 5 * r->zero_names > r->stacks);
}

static bool check_form(struct reader *r, const struct folded_sums *sums, bool has_columns,
                       whet_error *err)
{
    const char *name = input_name(r->in);
    size_t dropped = r->dropped.count;
    if (r->stacks == 0 && dropped == 0)
        return error_set(err, WHET_MALFORMED, "%s: there are no stacks in it", name);
    double lines[FOLDED_FORMS] = {0};
    count_forms(r, sums, lines);
    if (r->indented_names < r->stacks || dropped > 1) {
        double left = (double)r->indented_names;
        for (enum folded_form form = FOLDED_NAME; form <= FOLDED_LABEL; form++) {
            double nested = MIN(lines[form], left);
            left -= nested;
            lines[form] -= nested;
            lines[FOLDED_OTHER] += nested;
        }
    }
    if (lines[FOLDED_CALLS] == 0 && is_table(r, has_columns)) {
        lines[FOLDED_OTHER] += lines[FOLDED_NAME];
        lines[FOLDED_NAME] = 0;
    }
    if (!folded_is_plausible(lines, (double)dropped)) {
        if (dropped == 0 || (double)dropped < lines[FOLDED_OTHER] + lines[FOLDED_LABEL])
            return error_set(err, WHET_UNSUPPORTED,
                             "%s: not a profile or folded stacks: lines end in a number, but what "
                             "comes before it is not 'FRAME;FRAME'",
                             name);
        return error_set(err, WHET_UNSUPPORTED,
                         "%s: not a profile or folded stacks: 'FRAME;FRAME COUNT' is not the form "
                         "of line%s %s",
                         name, dropped == 1 ? "" : "s", r->dropped.text);
    }
    if (r->bad_weight.status == WHET_OK && r->has_small_weight && !r->has_other_weight)
        r->bad_weight = r->dotted_weight;
    if (r->bad_weight.status != WHET_OK)
        *err = r->bad_weight;
    return r->bad_weight.status == WHET_OK;
}

static bool add_event(struct reader *r, const struct folded_sums *sums, const char *name,
                      uint32_t rank, whet_error *err)
{
    uint32_t id;
    if (!profile_declare_event(r->profile, bytes_of(name), PROFILE_EVENT_UNKNOWN,
                               weight_unit_of(UNIT_SAMPLES), &id, err))
        return false;
    struct profile_event *event = &r->profile->events.data[id];
    event->rank = MAX(event->rank, rank);
    return folded_sums_move(sums, r->profile, id, err);
}

static void warn_of_losses(const struct reader *r, uint64_t short_lines,
                           const whet_warnings *warnings)
{
    const char *name = input_name(r->in), *plural = r->dropped.count == 1 ? "" : "s";
    if (input_was_cut(r->in))
        warning(warnings, "%s: the gzip data is cut short; dropped line %" PRIu64 " and the rest",
                name, input_line_number(r->in));
    if (r->dropped.count)
        warning(warnings, "%s: dropped %zu line%s without a stack and a count: line%s %s", name,
                r->dropped.count, plural, plural, r->dropped.text);
    if (short_lines)
        warning(warnings, "%s: dropped %" PRIu64 " line%s with one weight, where the rest have two",
                name, short_lines, short_lines == 1 ? "" : "s");
}

static bool finish(struct reader *r, const struct load_options *options, whet_error *err)
{
    if (r->sums.items.count > 1) {
        drop_heading(r, &r->sums.items.data[0], r->first_line);
        if (r->sums.items.data[r->sums.items.count - 1].stack == r->last_stack)
            drop_heading(r, &r->sums.items.data[r->sums.items.count - 1], r->last_line);
    }
    CLEANUP(folded_sums_free)
    struct folded_sums before = {.first_stack = r->sums.first_stack}, after = before;
    uint64_t short_lines = 0;
    bool has_columns = false;
    if (!r->has_one_column && !folded_split_columns(r->profile, &r->sums, &before, &after,
                                                    &short_lines, &has_columns, err))
        return false;
    if (!check_form(r, has_columns ? &before : &r->sums, has_columns, err))
        return false;
    warn_of_losses(r, has_columns ? short_lines : 0, options->warnings);
    if (!has_columns)
        return add_event(r, &r->sums, "folded", 0, err);
    return add_event(r, &before, FOLDED_BEFORE, 0, err) &&
           add_event(r, &after, FOLDED_AFTER, options->event ? 0 : 1, err);
}

static bool read_folded(struct profile *profile, struct input *in,
                        const struct load_options *options, whet_error *err)
{
    struct reader r = {
        .profile = profile, .in = in, .sums.first_stack = (uint32_t)profile->stacks.count};
    bool ok = read_lines(&r, err) && finish(&r, options, err);
    vec_free(&r.previous);
    vec_free(&r.frames);
    folded_sums_free(&r.sums);
    return ok;
}

const struct format folded_format = {
    .name = "folded",
    .title = "folded stacks",
    .traits = FORMAT_WRITES_ROOT | FORMAT_WRITES_MARKS,
    .read = read_folded,
    .write = folded_write,
};
