/* SPDX-License-Identifier: MIT
 * whet annotate: shows a function's source or instructions with their shares. */
#include <unistd.h>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/view/viewing.h"
#include "view/annotate/annotate.h"

enum {
    USUAL_CONTEXT = 8,
    SYNTAX_INTEL = 2,
};

struct annotate_args {
    bool instructions, all, json;
    unsigned syntax;
    uint64_t context;
    struct words source_folders;
    struct viewing_args viewing;
};

struct job {
    const struct annotate_args *args;
    const char *name;
};

static bool write_annotation(const void *context, const struct viewed *viewed, struct output *out,
                             whet_error *err)
{
    const struct job *job = context;
    const struct annotate_args *args = job->args;
    struct annotate_options options = {
        .name = job->name,
        .shows_instructions = args->instructions,
        .is_intel = args->syntax == SYNTAX_INTEL,
        .context = args->all ? INT32_MAX : (uint32_t)args->context,
        .width = viewing_width(0),
        .json = args->json,
        .color = console_has_color(STDOUT_FILENO),
        .source_folders = args->source_folders.items,
        .source_folder_count = args->source_folders.count,
        .paths = viewed->paths.items,
        .load = viewed->options,
        .filter = viewed->filter,
    };
    return annotate_write(viewed->selection, &options, out, err);
}

static int annotate_run(const void *context, struct words operands)
{
    const struct annotate_args *args = context;
    whet_error err;
    if (!operands.count)
        return command_misused(&annotate_command, "name a function; 'whet report' lists them");
    if (args->syntax && !args->instructions)
        return command_misused(&annotate_command, "--syntax applies only to --asm");
    if (!viewing_check_folders(args->source_folders, &err))
        return console_fail(&err);
    struct viewing viewing = {.command = &annotate_command,
                              .args = &args->viewing,
                              .keeps_binaries = true,
                              .keeps_idle = true,
                              .write = write_annotation,
                              .context = &(struct job){args, operands.items[0]}};
    return viewing_run(&viewing, (struct words){operands.items + 1, operands.count - 1});
}

#define FIELD(name) offsetof(struct annotate_args, name)

static const struct flag flags[] = {
    {"asm", 0, ARG_NONE, FIELD(instructions), .help = "Show the instructions, among their lines"},
    {"syntax", 0, ARG_CHOICE, FIELD(syntax), "att|intel", .help = "Of x86-64 (default: att)"},
    VIEWING_SOURCE_FLAG(FIELD(source_folders)),
    {"context", 'C', ARG_NUMBER, FIELD(context), "N",
     "Show N lines or instructions around those with samples (default: 8)", 0, INT32_MAX},
    {"all", 0, ARG_NONE, FIELD(all), .help = "Leave none out"},
    {"json", 0, ARG_NONE, FIELD(json), .help = "Write JSON"},
    {0},
};

const struct command annotate_command = {
    .name = "annotate",
    .operands = "NAME [PROFILE...]",
    .summary = "Show a function's source or instructions, with the share of each",
    .details = format_help.inputs,
    .groups = (const struct flag_group[]){{"Flags", flags, 0}, VIEWING_GROUPS(FIELD(viewing)), {0}},
    .args_size = sizeof(struct annotate_args),
    .defaults = &(const struct annotate_args){.context = USUAL_CONTEXT},
    .run = annotate_run,
};
