/* SPDX-License-Identifier: MIT
 * whet flame: draws a flame graph. */
#include <unistd.h>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/view/viewing.h"
#include "view/flame/flame.h"
#include "view/viewer/viewer.h"

enum {
    FORMAT_HTML = 2,
};

struct flame_args {
    const char *output, *title;
    uint64_t width;
    unsigned root, format;
    bool source;
    struct words source_folders;
    struct viewing_args viewing;
};

static bool is_html(const struct flame_args *args)
{
    if (args->format || !args->output)
        return args->format == FORMAT_HTML;
    return bytes_ends_with(bytes_of(args->output), ".html") ||
           bytes_ends_with(bytes_of(args->output), ".htm");
}

static bool write_viewer(const void *context, const struct viewed *viewed, struct output *out,
                         whet_error *err)
{
    const struct flame_args *args = context;
    struct source_search sources = {.profile = viewed->selection->profile,
                                    .binaries = &viewed->options->search,
                                    .folders = args->source_folders.items,
                                    .folder_count = args->source_folders.count};
    struct viewer_options options = {.title = args->title,
                                     .root = args->root,
                                     .sources = args->source ? &sources : NULL,
                                     .warnings = &console_warnings};
    return viewer_write(viewed->selection, &options, out, err);
}

static bool write_svg(const void *context, const struct viewed *viewed, struct output *out,
                      whet_error *err)
{
    const struct flame_args *args = context;
    struct flame_options options = {.title = args->title,
                                    .width =
                                        args->width ? (unsigned)args->width : FLAME_USUAL_WIDTH,
                                    .root = args->root};
    return flame_write_svg(viewed->selection, &options, out, err);
}

/* An image viewer would call an SVG with one of these endings a damaged file. */
static bool promises_another_format(const char *path)
{
    static const char *const endings[] = {".png", ".jpg", ".pdf", ".svgz", ".gz"};
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (bytes_ends_with(bytes_of(path), endings[i]))
            return true;
    return false;
}

static int flame_run(const void *context, struct words operands)
{
    const struct flame_args *args = context;
    if (!args->output && isatty(STDOUT_FILENO))
        return command_misused(&flame_command,
                               "name the file to write: -o flame.html or -o flame.svg");
    if (args->output && promises_another_format(args->output))
        return command_misused(&flame_command, "%s: end its name in .html or .svg", args->output);
    if (is_html(args) && args->width)
        return command_misused(&flame_command, "--width applies only to SVG");
    if (args->source && !is_html(args))
        return command_misused(&flame_command, "--source applies only to the viewer: -o FILE.html");
    if (args->source_folders.count && !args->source)
        return command_misused(&flame_command, "--source-dir needs --source");
    whet_error err;
    if (!viewing_check_folders(args->source_folders, &err))
        return console_fail(&err);
    /* The viewer knows idle waits by their stacks, which these flags change. */
    bool is_reshaped = args->viewing.hide.count || args->viewing.wakers;
    struct viewing viewing = {.command = &flame_command,
                              .args = &args->viewing,
                              .output = args->output,
                              .keeps_times = is_html(args),
                              .keeps_idle = is_html(args) && !is_reshaped,
                              .finds_idle = true,
                              .keeps_binaries = args->source,
                              .write = is_html(args) ? write_viewer : write_svg,
                              .context = args};
    return viewing_run(&viewing, operands);
}

#define FIELD(name) offsetof(struct flame_args, name)

static const struct flag flags[] = {
    {"output", 'o', ARG_TEXT, FIELD(output), "FILE", .help = "Write here; .html gives the viewer"},
    {"to", 0, ARG_CHOICE, FIELD(format), "svg|html",
     .help = "The format, whatever the file's name"},
    {"title", 0, ARG_TEXT, FIELD(title), "TEXT", .help = "The heading"},
    {"width", 0, ARG_NUMBER, FIELD(width), "PIXELS", "The SVG's width (default: 1200)",
     FLAME_MIN_WIDTH, FLAME_MAX_WIDTH},
    {"source", 0, ARG_NONE, FIELD(source),
     .help = "Embed the sampled lines of source in the viewer"},
    VIEWING_SOURCE_FLAG(FIELD(source_folders)),
    VIEWING_ROOT_FLAG(FIELD(root)),
    {0},
};

const struct command flame_command = {
    .name = "flame",
    .operands = "[PROFILE...] -o FILE.html|FILE.svg",
    .summary = "Draw a flame graph",
    .details = format_help.inputs,
    .groups = (const struct flag_group[]){{"Flags", flags, 0}, VIEWING_GROUPS(FIELD(viewing)), {0}},
    .args_size = sizeof(struct flame_args),
    .defaults = &(const struct flame_args){.title = "Flame graph"},
    .run = flame_run,
};
