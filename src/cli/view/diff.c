/* SPDX-License-Identifier: MIT
 * whet diff: shows what changed between two profiles. */
#include "view/diff/diff.h"

#include <unistd.h>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/view/viewing.h"
#include "formats/folded/folded.h"

#define LIMIT_NOT_GIVEN UINT64_MAX

enum {
    TABLE_ROWS = 30,
    SORT_TOTAL = 2,
};

struct diff_args {
    const char *output, *title;
    bool absolute, json;
    unsigned sort, root;
    uint64_t limit, width;
    struct viewing_args viewing;
};

static bool is_flame(const struct diff_args *args)
{
    return args->output && bytes_ends_with(bytes_of(args->output), ".svg");
}

static bool write_diff(const struct diff_args *args, const struct selection *sides,
                       struct output *out, whet_error *err)
{
    CLEANUP(diff_free) struct diff diff = {sides, .absolute = args->absolute};
    struct flame_options flame = {args->title ? args->title : "Difference",
                                  args->width ? (unsigned)args->width : FLAME_USUAL_WIDTH,
                                  args->root};
    size_t usual_limit = args->json ? 0 : TABLE_ROWS;
    struct diff_table_options table = {
        .limit = args->limit == LIMIT_NOT_GIVEN ? usual_limit : (size_t)args->limit,
        .by_total = args->sort == SORT_TOTAL,
        .json = args->json,
        .color = !args->output && console_has_color(STDOUT_FILENO),
    };
    return diff_open(&diff, args->root, err) &&
           (is_flame(args) ? diff_write_flame(&diff, &flame, out, err)
                           : diff_write_table(&diff, &table, out, err));
}

static bool select_side(struct selection sides[SIDES], size_t side, const struct profile *profile,
                        const struct filter *filter, const char *path, whet_error *err)
{
    whet_error why = {0};
    if (!selection_make_or_empty(&sides[side], profile, filter, &why, err))
        return error_set(err, err->status, "%s: %s", path, err->message);
    if (why.status == WHET_OK)
        return true;
    /* What the filters choose may have vanished or be new, but one side must have it. */
    if (side == AFTER && !sides[BEFORE].total.weight)
        return error_set(err, why.status, "%s: %s", path, why.message);
    warning(&console_warnings, "%s: %s", path, why.message);
    return true;
}

static bool has_columns(const struct profile *profile)
{
    return profile->events.count == SIDES &&
           bytes_is(profile_string(profile, profile->events.data[BEFORE].name), FOLDED_BEFORE) &&
           bytes_is(profile_string(profile, profile->events.data[AFTER].name), FOLDED_AFTER);
}

static bool has_base(const struct profile *profile)
{
    for (size_t i = 0; i < profile->samples.count; i++)
        if (profile->samples.data[i].signs & PROFILE_BASE)
            return true;
    return false;
}

/* For one file that holds both profiles. Returns the exit status. */
static int split_file(struct selection sides[SIDES], char *path, struct profile **profile,
                      const struct load_options *options, struct filter filter)
{
    whet_error err;
    if (!(*profile = profile_open(&err)) || !profile_load(*profile, &path, 1, options, &err))
        return console_fail(&err);
    bool is_folded = has_columns(*profile);
    if (!is_folded && !has_base(*profile))
        return command_misused(&diff_command,
                               "name two profiles: before and after; %s holds only one", path);
    if (is_folded && filter.event)
        return command_misused(&diff_command, "--event does not apply to two columns of weights");
    for (size_t side = 0; side < SIDES; side++) {
        if (is_folded) {
            (*profile)->events.data[AFTER].rank = 0;
            filter.event = side == BEFORE ? FOLDED_BEFORE : FOLDED_AFTER;
        }
        if (!select_side(sides, side, *profile, &filter, path, &err) ||
            (!is_folded && !selection_keep_side(&sides[side], side == BEFORE, &err)))
            return console_fail(&err);
    }
    return EXIT_SUCCESS;
}

static int load_and_write(const void *context, struct words paths,
                          const struct load_options *options, const struct filter *filter,
                          struct output *out)
{
    whet_error err;
    struct profile *profiles[SIDES] = {0};
    struct selection sides[SIDES] = {0};
    int status = EXIT_SUCCESS;
    if (paths.count == 1)
        status = split_file(sides, paths.items[0], &profiles[BEFORE], options, *filter);
    else if (!(profiles[BEFORE] = profile_open(&err)) || !(profiles[AFTER] = profile_open(&err)) ||
             !profile_load_pair(profiles, paths.items, options, &err))
        status = console_fail(&err);
    for (size_t side = 0; paths.count == SIDES && status == EXIT_SUCCESS && side < SIDES; side++)
        if (!select_side(sides, side, profiles[side], filter, paths.items[side], &err))
            status = console_fail(&err);
    if (status == EXIT_SUCCESS &&
        !(selection_match_forms(sides, &err) && write_diff(context, sides, out, &err)))
        status = console_fail(&err);
    for (size_t side = 0; side < SIDES; side++) {
        selection_free(&sides[side]);
        profile_close(profiles[side]);
    }
    return status;
}

static int diff_run(const void *context, struct words operands)
{
    const struct diff_args *args = context;
    if (operands.count == 0 || operands.count > SIDES)
        return command_misused(&diff_command, "name two profiles: before and after");
    if (args->output && bytes_ends_with(bytes_of(args->output), ".html"))
        return command_misused(&diff_command, "a difference is drawn as SVG; use -o FILE.svg");
    if (is_flame(args) && (args->json || args->sort || args->limit != LIMIT_NOT_GIVEN))
        return command_misused(&diff_command, "--json, --sort and --limit apply only to the table");
    if (!is_flame(args) && (args->title || args->width || args->root))
        return command_misused(&diff_command, "--title, --width and --root need -o FILE.svg");
    struct viewing viewing = {.command = &diff_command,
                              .args = &args->viewing,
                              .output = args->output,
                              .load_and_write = load_and_write,
                              .context = args};
    return viewing_run(&viewing, operands);
}

#define FIELD(name) offsetof(struct diff_args, name)

static const struct flag flags[] = {
    {"output", 'o', ARG_TEXT, FIELD(output), "FILE",
     .help = "Write here; .svg gives a flame graph"},
    {"absolute", 0, ARG_NONE, FIELD(absolute), .help = "Compare weights, such as time, not shares"},
    {"sort", 0, ARG_CHOICE, FIELD(sort), "self|total",
     .help = "Sort by the change in this (default: self)"},
    {"limit", 'n', ARG_NUMBER, FIELD(limit), "N", "Show N rows, 0 for all (default: 30; JSON: all)",
     0, UINT32_MAX},
    {"json", 0, ARG_NONE, FIELD(json), .help = "Write JSON"},
    {"title", 0, ARG_TEXT, FIELD(title), "TEXT", .help = "The flame graph's heading"},
    {"width", 0, ARG_NUMBER, FIELD(width), "PIXELS", "Its width (default: 1200)", FLAME_MIN_WIDTH,
     FLAME_MAX_WIDTH},
    VIEWING_ROOT_FLAG(FIELD(root)),
    {0},
};

const struct command diff_command = {
    .name = "diff",
    .operands = "BEFORE AFTER | BOTH",
    .summary = "Show what changed between two profiles",
    .details =
        "Each is perf.data, perf script text, JFR, pprof or folded stacks, gzipped or not.\n"
        "BOTH is folded stacks with two weights on each line, or the result of pprof -diff_base.\n",
    .groups = (const struct flag_group[]){{"Flags", flags, 0}, VIEWING_GROUPS(FIELD(viewing)), {0}},
    .args_size = sizeof(struct diff_args),
    .defaults = &(const struct diff_args){.limit = LIMIT_NOT_GIVEN},
    .run = diff_run,
};
