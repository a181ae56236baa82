/* SPDX-License-Identifier: MIT
 * Reads folded stacks as the event "folded". The format has no unit, so weights count as samples.
 */
#include <inttypes.h>

#include "base/lines.h"
#include "base/scan.h"
#include "formats/folded/scan.h"
#include "formats/folded/sums.h"
#include "profile/stack_batch.h"

enum {
    STACKS_TO_JUDGE = 512,
    THOUSAND = 1000,
    ZEROS_IN_COUNTERS = 3,
};

struct reader {
    struct profile *profile;
    struct input *in;
    uint64_t line_number;
    VEC(uint32_t) locations; /* For each name of the block: its location plus one, or 0. */
    struct stack_batch batch;
    struct exact_number weights[STACK_BATCH_PATHS]; /* Of the batch's stacks. */
    struct folded_sums sums;
    /* A line is added only once the next is seen, since cut gzip data may shorten its weight. */
    uint32_t held_stack;
    struct exact_number held_weight;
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

#define line_error(r, err, status, format, ...)                                                    \
    error_set(err, status, "%s: line %" PRIu64 ": " format, input_name((r)->in), (r)->line_number, \
              ##__VA_ARGS__)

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

/* A first line such as "Version 1.2.3" or "Samples in all 1,024", but not "main 1,024". */
static bool is_title(const struct reader *r, whet_bytes text, whet_bytes number)
{
    return r->stacks == 0 && r->dropped.count == 0 && !scan_past(&text, ";") &&
           (scan_past(&text, " ") || !scan_past(&number, ","));
}

static bool add_held_stack(struct reader *r, whet_error *err)
{
    if (!r->held_stack)
        return true;
    r->last_stack = r->held_stack;
    return folded_sums_add(&r->sums, r->held_stack, r->held_weight, 1, err);
}

static bool add_batch(struct reader *r, whet_error *err)
{
    if (!stack_batch_intern(&r->batch, r->profile, err))
        return false;
    for (size_t i = 0; i < r->batch.count; i++) {
        if (!add_held_stack(r, err))
            return false;
        r->held_stack = stack_batch_get(&r->batch, i);
        r->held_weight = r->weights[i];
    }
    stack_batch_clear(&r->batch);
    return true;
}

/* `names` are those of the frames that the line does not share with the previous one. */
static bool add_stack(struct reader *r, const struct folded_block *block,
                      const struct folded_line *line, const uint32_t *names,
                      struct exact_number weight, whet_error *err)
{
    r->weights[r->batch.count] = weight;
    uint32_t *path = stack_batch_add(&r->batch, line->shared, line->depth, err);
    if (!path)
        return false;
    for (size_t depth = line->shared; depth < line->depth; depth++, names++) {
        uint32_t *known = &r->locations.data[*names];
        if (unlikely(!*known)) {
            if (!profile_intern_name(
                    r->profile, strings_query_text(block->names.items.data[*names]), known, err))
                return false;
            ++*known;
        }
        path[depth] = *known - 1;
    }
    return !stack_batch_is_full(&r->batch) || add_batch(r, err);
}

static bool take_line(struct reader *r, const struct folded_block *block,
                      const struct folded_line *line, const uint32_t *names, whet_error *err)
{
    r->line_number++;
    if (line->kind == FOLDED_LINE_CR_ENDS)
        return line_error(r, err, WHET_UNSUPPORTED,
                          "lines end in CR alone; convert them with tr '\\r' '\\n'");
    r->has_one_column |= line->kind == FOLDED_LINE_ONE_COLUMN;
    if (line->kind == FOLDED_LINE_BLANK || line->kind == FOLDED_LINE_ONE_COLUMN)
        return true;
    struct exact_number weight;
    enum number_syntax syntax = weight_parse(line->word, &weight);
    /* A title has one frame, which the next line cannot share. */
    if (line->kind == FOLDED_LINE_WITHOUT_WEIGHT ||
        (syntax == NUMBER_MALFORMED && is_title(r, line->text, line->word))) {
        listing_add(&r->dropped, "%" PRIu64, r->line_number);
        return true;
    }
    if (syntax != NUMBER_READ) {
        note_bad_weight(r, line->word, syntax);
        weight = (struct exact_number){0};
    } else if (!r->has_other_weight) {
        note_separator(r, line->word);
    }
    if (line->depth == 1) {
        r->indented_names += line->is_indented;
        r->padded_names += line->is_padded;
        r->zero_names += syntax == NUMBER_READ && !weight.digits;
    }
    r->last_line = r->line_number;
    r->first_line = r->stacks++ ? r->first_line : r->last_line;
    return add_stack(r, block, line, names, weight, err);
}

static bool take_block(void *context, void *scanned, whet_error *err)
{
    struct reader *r = context;
    const struct folded_block *block = scanned;
    if (!vec_extend(&r->locations, block->names.items.count, err))
        return false;
    profile_find_names(r->profile, block->names.items.data, block->names.items.count,
                       r->locations.data);
    for (size_t i = 0, frame = 0; i < block->lines.count; i++) {
        const struct folded_line *line = &block->lines.data[i];
        if (!take_line(r, block, line, line->depth ? &block->frames.data[frame] : NULL, err))
            return false;
        frame += line->depth - line->shared;
    }
    return true;
}

static bool read_lines(struct reader *r, unsigned workers, whet_error *err)
{
    struct line_reader lines = {.scan = folded_scan,
                                .take = take_block,
                                .free_scanned = folded_block_free,
                                .scanned_size = sizeof(struct folded_block),
                                .context = r,
                                .lines_taken = &r->line_number};
    if (!lines_read(r->in, &lines, workers, err) || !add_batch(r, err))
        return false;
    if (!input_was_cut(r->in) || r->last_line < r->line_number)
        return add_held_stack(r, err);
    r->stacks -= r->held_stack != 0;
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
static bool drop_heading(struct reader *r, struct folded_sum *sum, uint64_t line, whet_error *err)
{
    if (!sum->stack || sum->lines > 1 || r->profile->stacks.data[sum->stack].caller ||
        !folded_is_heading(folded_innermost_name(r->profile, sum->stack)))
        return true;
    AUTO_FREE bool *is_caller = folded_sums_find_callers(&r->sums, r->profile, err);
    if (is_caller && !is_caller[sum->stack]) {
        sum->stack = 0;
        listing_add(&r->dropped, "%" PRIu64, line);
    }
    return is_caller != NULL;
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
                name, r->line_number);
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
        struct folded_sum *first = r->sums.items.data, *last = first + r->sums.items.count - 1;
        if (!drop_heading(r, first, r->first_line, err) ||
            (last->stack == r->last_stack && !drop_heading(r, last, r->last_line, err)))
            return false;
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
    bool ok = read_lines(&r, options->workers, err) && finish(&r, options, err);
    vec_free(&r.locations);
    stack_batch_free(&r.batch);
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
