/* SPDX-License-Identifier: MIT
 * whet report: lists where the time goes. */
#include <math.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/view/viewing.h"
#include "profile/waits.h"
#include "view/quantity.h"
#include "view/report/report.h"

enum {
    TABLE_ROWS = 40,
    ROWS_IN_A_SLICE = 3,
};

#define USUAL_LEAST_SHARE 1.0
#define NO_LEAST_SHARE (-1.0)

struct report_args {
    bool lines, tree, inverted, json, quiet;
    struct words by;
    const char *callers, *callees;
    unsigned sort;
    uint64_t limit, width;
    double least_share, slice;
    struct viewing_args viewing;
};

struct job {
    const struct report_args *args;
    struct words keys;
};

static bool has_key(const struct job *job, const char *key)
{
    for (size_t i = 0; i < job->keys.count; i++)
        if (strcmp(job->keys.items[i], key) == 0)
            return true;
    return false;
}

/* A label of the input's own comes before the two that are worked out. */
static bool needs_label(const struct job *job, const struct profile *profile, const char *key)
{
    uint32_t id = strings_find(&profile->strings, bytes_of(key));
    for (size_t i = 0; id && i < profile->all_labels.count; i++)
        if (profile->all_labels.data[i].key == id)
            return false;
    return has_key(job, key);
}

static bool add_labels(const void *context, struct selection *selection, struct profile *profile,
                       whet_error *err)
{
    const struct job *job = context;
    uint64_t slice = (uint64_t)ceil(job->args->slice * 1e9 - 1e-3);
    return (!needs_label(job, profile, REPORT_WAIT_KEY) ||
            selection_label_waits(selection, profile, REPORT_WAIT_KEY, err)) &&
           (!needs_label(job, profile, REPORT_TIME_KEY) ||
            selection_label_times(selection, profile, REPORT_TIME_KEY, slice, err));
}

static bool write_report(const void *context, const struct viewed *viewed, struct output *out,
                         whet_error *err)
{
    const struct job *job = context;
    const struct selection *selection = viewed->selection;
    const struct report_args *args = job->args;
    size_t usual_limit = args->json                      ? 0
                         : has_key(job, REPORT_TIME_KEY) ? ROWS_IN_A_SLICE
                                                         : TABLE_ROWS;
    struct report_options options = {
        .keys = job->keys.items,
        .key_count = job->keys.count,
        .relation = args->callers   ? RELATION_CALLERS
                    : args->callees ? RELATION_CALLEES
                                    : RELATION_NONE,
        .subject = args->callers ?: args->callees,
        .is_tree = args->tree || args->inverted,
        .is_inverted = args->inverted,
        .least_share = args->least_share < 0 ? USUAL_LEAST_SHARE : args->least_share,
        .limit = args->limit == LIMIT_NOT_GIVEN ? usual_limit : (size_t)args->limit,
        .width = viewing_width(args->width),
        .json = args->json,
        .color = console_has_color(STDOUT_FILENO),
        .is_bare = args->quiet,
    };
    options.by_total = args->sort ? args->sort == SORT_TOTAL : options.relation || options.is_tree;
    if (args->quiet && !args->json && selection->idle.weight)
        console_say("%s; --idle shows that", quantity_describe_idle(selection).text);
    return report_write(selection, &options, out, err);
}

static const char *misuse(const struct job *job)
{
    const struct report_args *args = job->args;
    bool is_tree = args->tree || args->inverted;
    if (args->callers && args->callees)
        return "give --callers or --callees, not both";
    if (args->inverted && args->callees)
        return "--inverted follows callers, so it does not go with --callees";
    if (is_tree && (args->sort || args->limit != LIMIT_NOT_GIVEN))
        return "--sort and --limit apply only to a table; --min-share prunes a tree";
    if (!is_tree && args->least_share >= 0)
        return "--min-share applies only to --tree";
    if (args->slice > 0 && !has_key(job, REPORT_TIME_KEY))
        return "--slice applies only to --by time";
    return NULL;
}

/* A table of threads or of states must add up to the threads' lifetimes. */
static bool accounts_for_threads(const struct job *job)
{
    bool is_about_code = !job->keys.count || job->args->tree || job->args->inverted ||
                         job->args->callers || job->args->callees || job->args->viewing.wakers;
    for (size_t i = 0; i < job->keys.count; i++)
        is_about_code |= report_is_code_key(job->keys.items[i]);
    return !is_about_code && !has_key(job, REPORT_WAIT_KEY) && !has_key(job, REPORT_TIME_KEY) &&
           !has_key(job, PROFILE_CALL_KEY);
}

static bool list_keys(const struct report_args *args, struct words *out, struct arena *arena,
                      whet_error *err)
{
    struct words given = {.items = arena_new(arena, char *, args->by.count + 1, err)};
    for (; given.items && given.count < args->by.count; given.count++)
        given.items[given.count] = args->by.items[given.count];
    if (given.items && args->lines)
        given.items[given.count++] = "line";
    return given.items && command_split_commas(given, out, arena, err);
}

static int report_run(const void *context, struct words operands)
{
    struct job job = {.args = context};
    CLEANUP(arena_free) struct arena arena = {0};
    whet_error err;
    if (!list_keys(job.args, &job.keys, &arena, &err))
        return console_fail(&err);
    if (misuse(&job))
        return command_misused(&report_command, "%s", misuse(&job));
    struct viewing viewing = {.command = &report_command,
                              .args = &job.args->viewing,
                              .lists_events = true,
                              .keeps_times = has_key(&job, REPORT_TIME_KEY),
                              .keeps_idle = accounts_for_threads(&job),
                              .prepare = add_labels,
                              .write = write_report,
                              .context = &job};
    return viewing_run(&viewing, operands);
}

#define FIELD(name) offsetof(struct report_args, name)

static const struct flag flags[] = {
    {"by", 0, ARG_TEXTS, FIELD(by), "KEY,...",
     .help = "A row for each function, line, file, module, thread, state or label"},
    {"lines", 0, ARG_NONE, FIELD(lines), .help = "The same as --by line"},
    {"slice", 0, ARG_DECIMAL, FIELD(slice), "SECONDS", "The length of each row of --by time", 0,
     1000000000},
    {"tree", 0, ARG_NONE, FIELD(tree), .help = "Show the call tree, from the outermost functions"},
    {"inverted", 0, ARG_NONE, FIELD(inverted), .help = "Show it from the innermost functions"},
    {"min-share", 0, ARG_SHARE, FIELD(least_share), "PERCENT",
     .help = "Leave lighter rows out of a tree (default: 1)"},
    {"callees", 0, ARG_TEXT, FIELD(callees), "NAME",
     .help = "Split a function's weight by what it calls"},
    {"callers", 0, ARG_TEXT, FIELD(callers), "NAME",
     .help = "Split a function's weight by direct caller"},
    {"sort", 0, ARG_CHOICE, FIELD(sort), "self|total",
     .help = "Sort by this (default: self; total for callers and callees)"},
    {"limit", 'n', ARG_NUMBER, FIELD(limit), "N", "Show N rows, 0 for all (default: 40; JSON: all)",
     0, UINT32_MAX},
    {"width", 0, ARG_NUMBER, FIELD(width), "COLUMNS",
     "Shorten names to fit (default: the terminal's)", 1, UINT16_MAX},
    {"quiet", 'q', ARG_NONE, FIELD(quiet), .help = "Print only the table"},
    {"json", 0, ARG_NONE, FIELD(json), .help = "Write JSON"},
    {0},
};

const struct command report_command = {
    .name = "report",
    .operands = "[PROFILE...]",
    .summary = "List where the time goes, by function, line, thread, state or caller",
    .details = format_help.inputs,
    .groups = (const struct flag_group[]){{"Flags", flags, 0}, VIEWING_GROUPS(FIELD(viewing)), {0}},
    .args_size = sizeof(struct report_args),
    .defaults =
        &(const struct report_args){.limit = LIMIT_NOT_GIVEN, .least_share = NO_LEAST_SHARE},
    .run = report_run,
};
