/* SPDX-License-Identifier: MIT
 * whet flame: draws a flame graph. */
#include <unistd.h>

#include "cli/commands.h"
#include "cli/viewing.h"
#include "view/flame.h"

struct flame_args {
    const char *output, *title;
    uint64_t width;
    unsigned root;
    struct viewing_args viewing;
};

static bool write_flame(const void *context, const struct selection *selection, struct output *out,
                        whet_error *err)
{
    const struct flame_args *args = context;
    struct flame_options options = {args->title, (unsigned)args->width, args->root};
    return flame_write_svg(selection, &options, out, err);
}

/* A viewer would take SVG under one of these names for a damaged file. */
static bool promises_another_format(const char *path)
{
    static const char *const endings[] = {".html", ".htm", ".png", ".jpg", ".pdf", ".svgz", ".gz"};
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (bytes_ends_with(bytes_of(path), endings[i]))
            return true;
    return false;
}

static int flame_run(const void *context, struct words operands)
{
    const struct flame_args *args = context;
    if (!args->output && isatty(STDOUT_FILENO))
        return command_misused(&flame_command, "name the file to write: -o flame.svg");
    if (args->output && promises_another_format(args->output))
        return command_misused(&flame_command, "%s: a flame graph is SVG; end its name in .svg",
                               args->output);
    struct viewing viewing = {.command = &flame_command,
                              .args = &args->viewing,
                              .output = args->output,
                              .write = write_flame,
                              .context = args};
    return viewing_run(&viewing, operands);
}

#define FIELD(name) offsetof(struct flame_args, name)

static const struct flag flags[] = {
    {"output", 'o', ARG_TEXT, FIELD(output), "FILE", .help = "Write the SVG here"},
    {"title", 0, ARG_TEXT, FIELD(title), "TEXT", .help = "The heading"},
    {"width", 0, ARG_NUMBER, FIELD(width), "PIXELS", "The width (default: 1200)", FLAME_MIN_WIDTH,
     FLAME_MAX_WIDTH},
    VIEWING_ROOT_FLAG(FIELD(root)),
    {0},
};

const struct command flame_command = {
    .name = "flame",
    .operands = "[PROFILE...] -o FILE.svg",
    .summary = "Draw a flame graph",
    .details = VIEWING_DETAILS,
    .groups = (const struct flag_group[]){{"Flags", flags, 0}, VIEWING_GROUPS(FIELD(viewing)), {0}},
    .args_size = sizeof(struct flame_args),
    .defaults = &(const struct flame_args){.title = "Flame graph", .width = 1200},
    .run = flame_run,
};
