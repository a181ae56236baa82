/* SPDX-License-Identifier: MIT
 * whet diff: shows what changed between two profiles. */
#include <unistd.h>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/view/viewing.h"
#include "view/diff/diff.h"
#include "view/viewer/viewer.h"

enum {
    TABLE_ROWS = 30,
};

struct diff_args {
    const char *output, *title, *ranges[SIDES];
    bool absolute, lines, json;
    unsigned sort, root;
    uint64_t limit, width;
    struct viewing_args viewing;
};

static bool is_named(const struct diff_args *args, const char *ending)
{
    return args->output && bytes_ends_with(bytes_of(args->output), ending);
}

static bool is_html(const struct diff_args *args)
{
    return is_named(args, ".html") || is_named(args, ".htm");
}

static bool is_flame(const struct diff_args *args)
{
    return is_named(args, ".svg") || is_html(args);
}

static bool write_diff(const struct diff_args *args, const struct selection *sides,
                       struct output *out, whet_error *err)
{
    CLEANUP(diff_free)
    struct diff diff = {.sides = sides, .absolute = args->absolute, .lines = args->lines};
    struct flame_options flame = {.title = args->title ? args->title : "Difference",
                                  .width = args->width ? (unsigned)args->width : FLAME_USUAL_WIDTH,
                                  .root = args->root};
    size_t usual_limit = args->json ? 0 : TABLE_ROWS;
    struct diff_table_options table = {
        .limit = args->limit == LIMIT_NOT_GIVEN ? usual_limit : (size_t)args->limit,
        .width = args->output ? 0 : viewing_width(0),
        .by_total = args->sort == SORT_TOTAL,
        .json = args->json,
        .color = !args->output && console_has_color(STDOUT_FILENO),
    };
    if (!diff_open(&diff, args->root, err))
        return false;
    if (is_html(args))
        return viewer_write_difference(&diff, &(struct viewer_options){.title = flame.title}, out,
                                       err);
    if (is_flame(args))
        return diff_write_flame(&diff, &flame, out, err);
    return diff_write_table(&diff, &table, out, err);
}

/* "SINCE..UNTIL", of which either may be empty. */
static bool parse_range(const char *flag, const char *text, struct load_options *options,
                        whet_error *err)
{
    struct listing since = {0};
    const char *dots = text ? strstr(text, "..") : NULL;
    if (!dots)
        return !text ||
               error_set(err, WHET_MALFORMED,
                         "%s takes a range such as 1.5..2, 3.. or ..3, not '%s'", flag, text);
    listing_add(&since, "%.*s", (int)(dots - text), text);
    return viewing_parse_moment(flag, dots > text ? since.text : NULL, &options->since, err) &&
           viewing_parse_moment(flag, dots[2] ? dots + 2 : NULL, &options->until, err);
}

static int load_and_write(const void *context, struct words paths,
                          const struct load_options *options, const struct filter *filter,
                          const struct reshaping *reshaping, struct output *out)
{
    const struct diff_args *args = context;
    whet_error err;
    struct load_options each[SIDES] = {*options, *options};
    char *twice[SIDES] = {paths.items[0], paths.items[0]};
    if (!parse_range("--before", args->ranges[BEFORE], &each[BEFORE], &err) ||
        !parse_range("--after", args->ranges[AFTER], &each[AFTER], &err))
        return command_misused(&diff_command, "%s", err.message);
    struct stat about;
    if (paths.count == 1 && (args->ranges[BEFORE] || args->ranges[AFTER])) {
        if (!strcmp(*twice, "-") || (stat(*twice, &about) == 0 && !S_ISREG(about.st_mode)))
            return command_misused(&diff_command, "two ranges need a file, which is read twice");
        paths = (struct words){twice, SIDES};
    }
    CLEANUP(diff_sides_free) struct diff_sides sides = {0};
    if (!diff_sides_load(&sides, paths.items, paths.count, each, &err))
        return console_fail(&err);
    if (sides.source == DIFF_ONE_PROFILE)
        return command_misused(&diff_command,
                               "name two profiles: before and after; %s holds only one",
                               paths.items[0]);
    if (sides.source == DIFF_TWO_COLUMNS && filter->event)
        return command_misused(&diff_command, "--event does not apply to two columns of weights");
    bool ok = diff_sides_select(&sides, filter, reshaping, &console_warnings, &err) &&
              write_diff(context, sides.selections, out, &err);
    return ok ? EXIT_SUCCESS : console_fail(&err);
}

static int diff_run(const void *context, struct words operands)
{
    const struct diff_args *args = context;
    bool has_range = args->ranges[BEFORE] || args->ranges[AFTER];
    if ((operands.count == 0 && !has_range) || operands.count > SIDES)
        return command_misused(&diff_command, "name two profiles: before and after");
    if (is_flame(args) &&
        (args->json || args->lines || args->sort || args->limit != LIMIT_NOT_GIVEN))
        return command_misused(&diff_command,
                               "--json, --lines, --sort and --limit apply only to the table");
    if (!is_flame(args) && (args->title || args->width || args->root))
        return command_misused(&diff_command, "--title, --width and --root need -o FILE.svg");
    if (is_html(args) && args->width)
        return command_misused(&diff_command, "--width applies only to SVG");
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
     .help = "Write here; .html gives the viewer, and .svg a flame graph"},
    {"before", 0, ARG_TEXT, FIELD(ranges[BEFORE]), "SINCE..UNTIL",
     .help = "The first side's range of time; one profile then serves both sides"},
    {"after", 0, ARG_TEXT, FIELD(ranges[AFTER]), "SINCE..UNTIL", .help = "The second side's"},
    {"lines", 0, ARG_NONE, FIELD(lines), .help = "Compare source lines instead of functions"},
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
    .details = format_help.diff_inputs,
    .groups = (const struct flag_group[]){{"Flags", flags, 0}, VIEWING_GROUPS(FIELD(viewing)), {0}},
    .args_size = sizeof(struct diff_args),
    .defaults = &(const struct diff_args){.limit = LIMIT_NOT_GIVEN},
    .run = diff_run,
};
