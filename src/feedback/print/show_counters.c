/* SPDX-License-Identifier: MIT
 * Prints an instrumented profile, as text or JSON. The summary and the hot functions leave out a
 * second pass, which counts the same run again. */
#include <inttypes.h>

#include "base/escape.h"
#include "feedback/print/counters.h"
#include "feedback/print/printer.h"

struct counters_printer {
    const struct counted_list *list;
    const struct show_options *options;
    VEC(const struct counted_function *) chosen, hot;
    struct feedback_summary summary;
    uint64_t threshold, hot_total;
    size_t hot_shown;
    struct output *out;
    struct json json;
};

/* A static function of LLVM's may be named without its file, and one of GCC's by its ident. */
static bool is_named(const struct counted_function *function, const char *wanted)
{
    whet_bytes name = function->name;
    struct decimal room;
    if (function->file.size)
        return bytes_is(name, wanted) || bytes_is(decimal_digits(&room, function->ident), wanted);
    if (!bytes_ends_with(name, wanted))
        return false;
    size_t start = name.size - strlen(wanted);
    return start == 0 || name.data[start - 1] == ';' || name.data[start - 1] == ':';
}

static bool choose_functions(struct counters_printer *p, const char *name, whet_error *err)
{
    const char *wanted = p->options->function;
    for (size_t i = 0; i < p->list->functions.count; i++) {
        const struct counted_function *function = &p->list->functions.data[i];
        if ((!wanted || is_named(function, wanted)) && !vec_push(&p->chosen, err, function))
            return false;
    }
    if (p->chosen.count)
        return true;
    if (!p->list->functions.count)
        return error_set(err, WHET_NOT_FOUND, "%s: has no functions", name);
    return error_set(err, WHET_NOT_FOUND, "%s: has no function '%s'; give its whole name, mangled",
                     name, wanted);
}

/* Takes each counter for a line of one body. */
static bool summarize(struct counters_printer *p, whet_error *err)
{
    AUTO_FREE VEC(uint64_t) counts = {0};
    uint64_t functions = 0, max_entry_count = 0;
    for (size_t i = 0; i < p->list->functions.count; i++) {
        const struct counted_function *function = &p->list->functions.data[i];
        if (function->is_second_pass)
            continue;
        functions++;
        max_entry_count = MAX(max_entry_count, function->entry_count);
        for (size_t k = 0; k < function->counter_count; k++)
            if (!vec_push(&counts, err, function->counters[k]))
                return false;
    }
    if (!summary_of_counts(counts.data, counts.count, &p->summary, err))
        return false;
    p->summary.functions = functions;
    p->summary.max_head = max_entry_count;
    return true;
}

static bool find_hot(struct counters_printer *p, whet_error *err)
{
    p->threshold = MAX(summary_threshold(&p->summary, SUMMARY_HOT), 1);
    for (size_t i = 0; i < p->list->functions.count; i++) {
        const struct counted_function *function = &p->list->functions.data[i];
        if (function->is_second_pass || function->max < p->threshold)
            continue;
        p->hot_total = saturating_add(p->hot_total, function->total);
        if (!vec_push(&p->hot, err, function))
            return false;
    }
    p->hot_shown = MIN(p->hot.count, p->options->hot_limit ? p->options->hot_limit : SIZE_MAX);
    return true;
}

static void print_name(struct output *out, whet_bytes name, uint64_t number)
{
    if (name.size)
        escape_terminal(out, name);
    else
        output_format(out, "[unknown %" PRIu64 "]", number);
}

static void print_title(struct output *out, const struct counted_function *function)
{
    print_name(out, function->name, function->ident);
    if (function->file.size)
        output_text(out, " in ");
    escape_terminal(out, function->file);
    output_text(out, function->is_second_pass ? " (second pass)\n" : "\n");
}

static void print_function(const struct counters_printer *p,
                           const struct counted_function *function)
{
    struct output *out = p->out;
    output_text(out, "Function: ");
    print_title(out, function);
    output_format(out, "  Hash: 0x%016" PRIx64 "\n", function->hash);
    if (function->has_entry_count)
        output_format(out, "  Entry count: %" PRIu64 "\n", function->entry_count);
    output_format(out, "  Counters: %zu, total %" PRIu64 ", maximum %" PRIu64 "\n",
                  function->counter_count, function->total, function->max);
    if (p->options->counters) {
        output_text(out, "  Counts: [");
        for (size_t i = 0; i < function->counter_count; i++) {
            output_text(out, i ? ", " : "");
            output_number(out, function->counters[i]);
        }
        output_text(out, "]\n");
    }
    for (size_t i = 0; i < function->target_count; i++) {
        const struct counted_target *target = &p->list->targets.data[function->first_target + i];
        if (i == 0 || target[-1].site != target->site)
            output_format(out, "  Indirect call %zu:", target->site);
        output_text(out, " ");
        print_name(out, target->name, target->id);
        output_format(out, ":%" PRIu64, target->count);
        if (i + 1 == function->target_count || target[1].site != target->site)
            output_text(out, "\n");
    }
}

static void print_hot(const struct counters_printer *p)
{
    const struct feedback_summary *all = &p->summary;
    output_format(p->out,
                  "%zu out of %" PRIu64 " functions (%.2f%%) are hot (max count >= %" PRIu64
                  ").\n%" PRIu64 " out of %" PRIu64 " counts (%.2f%%) are from hot functions.\n"
                  " Total count (%%)        Max count         Entry count     Function name\n",
                  p->hot.count, all->functions, percent_of(p->hot.count, all->functions),
                  p->threshold, p->hot_total, all->total, percent_of(p->hot_total, all->total));
    for (size_t i = 0; i < p->hot_shown; i++) {
        const struct counted_function *function = p->hot.data[i];
        size_t column = 0;
        write_at_column(p->out, &column, 1, "%" PRIu64 " (%.2f%%)", function->total,
                        percent_of(function->total, all->total));
        write_at_column(p->out, &column, 24, "%" PRIu64, function->max);
        if (function->has_entry_count)
            write_at_column(p->out, &column, 42, "%" PRIu64, function->entry_count);
        else
            write_at_column(p->out, &column, 42, "-");
        write_at_column(p->out, &column, 58, "%s", "");
        print_title(p->out, function);
    }
}

static void print_text(const struct counters_printer *p)
{
    for (size_t i = 0; !p->out->failure && i < p->chosen.count; i++)
        print_function(p, p->chosen.data[i]);
    if (p->options->summary) {
        output_format(p->out,
                      "Total functions: %" PRIu64 "\nMaximum count: %" PRIu64
                      "\nTotal number of blocks: %" PRIu64 "\nTotal count: %" PRIu64 "\n",
                      p->summary.functions, p->summary.max_count, p->summary.lines,
                      p->summary.total);
        show_text_cutoffs(&p->summary, p->out);
    }
    if (p->options->hot)
        print_hot(p);
}

static void put_name(struct json *j, const char *key, whet_bytes name)
{
    if (name.size)
        json_string(j, key, name);
    else
        json_null(j, key);
}

/* As text, since many readers of JSON round a number of 64 bits. */
static void put_hash(struct json *j, const char *key, uint64_t hash)
{
    json_open_string(j, key);
    output_hex(j->out, hash, 16);
    json_close_string(j);
}

static void open_function(struct json *j, const struct counted_function *function)
{
    json_open(j, NULL, '{');
    put_name(j, "name", function->name);
    if (function->file.size) {
        json_string(j, "file", function->file);
        json_number(j, "ident", function->ident);
    }
    put_hash(j, "hash", function->hash);
    if (function->is_second_pass)
        json_boolean(j, "second_pass", true);
    if (function->has_entry_count)
        json_number(j, "entry_count", function->entry_count);
    else
        json_null(j, "entry_count");
    json_number(j, "total", function->total);
    json_number(j, "max_count", function->max);
}

static void put_function(struct counters_printer *p, const struct counted_function *function)
{
    struct json *j = &p->json;
    open_function(j, function);
    json_open(j, "counters", '[');
    for (size_t i = 0; i < function->counter_count; i++)
        json_number(j, NULL, function->counters[i]);
    json_close(j, ']');
    json_open(j, "calls", '[');
    for (size_t i = 0; i < function->target_count; i++) {
        const struct counted_target *target = &p->list->targets.data[function->first_target + i];
        json_open(j, NULL, '{');
        json_number(j, "site", target->site);
        put_name(j, "function", target->name);
        put_hash(j, "id", target->id);
        json_number(j, "count", target->count);
        json_close(j, '}');
    }
    json_close(j, ']');
    json_close(j, '}');
}

static void print_json(struct counters_printer *p)
{
    struct json *j = &p->json;
    bool has_parts = p->options->summary || p->options->hot;
    if (has_parts)
        json_open(j, NULL, '{');
    json_open(j, has_parts ? "functions" : NULL, '[');
    for (size_t i = 0; !p->out->failure && i < p->chosen.count; i++)
        put_function(p, p->chosen.data[i]);
    json_close(j, ']');
    if (p->options->summary)
        show_json_summary(j, &p->summary);
    if (p->options->hot) {
        json_number(j, "hot_count", p->threshold);
        json_open(j, "hot_functions", '[');
        for (size_t i = 0; i < p->hot_shown; i++) {
            open_function(j, p->hot.data[i]);
            json_close(j, '}');
        }
        json_close(j, ']');
    }
    if (has_parts)
        json_close(j, '}');
}

bool counted_show(const struct counted_list *list, const char *name, const struct show_options *o,
                  struct output *out, whet_error *err)
{
    if (o->sections || o->symbols)
        return error_set(err, WHET_UNSUPPORTED, "%s: is an instrumentation profile, and has no %s",
                         name, o->sections ? "sections" : "symbol list");
    struct counters_printer p = {.list = list, .options = o, .out = out, .json.out = out};
    bool ok = choose_functions(&p, name, err) && (!(o->summary || o->hot) || summarize(&p, err)) &&
              (!o->hot || find_hot(&p, err));
    if (ok && o->json)
        print_json(&p);
    else if (ok)
        print_text(&p);
    vec_free(&p.chosen);
    vec_free(&p.hot);
    return ok;
}
