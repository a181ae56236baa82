/* SPDX-License-Identifier: MIT
 * whet convert: writes a profile in another format. */
#include "cli/commands.h"
#include "cli/viewing.h"
#include "profile/folded.h"

struct convert_args {
    unsigned format, root;
    const char *output;
    bool annotate;
    struct viewing_args viewing;
};

static bool write_folded(const void *context, const struct selection *selection, struct output *out,
                         whet_error *err)
{
    const struct convert_args *args = context;
    return folded_write(selection, args->root, args->annotate, out, err);
}

static int convert_run(const void *context, struct words operands)
{
    const struct convert_args *args = context;
    if (!args->format)
        return command_misused(&convert_command, "name the format to write: --to folded");
    struct viewing viewing = {.command = &convert_command,
                              .args = &args->viewing,
                              .output = args->output,
                              .write = write_folded,
                              .context = args};
    return viewing_run(&viewing, operands);
}

#define FIELD(name) offsetof(struct convert_args, name)

static const struct flag flags[] = {
    {"to", 0, ARG_CHOICE, FIELD(format), "folded", .help = "The format to write"},
    {"output", 'o', ARG_TEXT, FIELD(output), "FILE",
     .help = "Write here (default: standard output)"},
    VIEWING_ROOT_FLAG(FIELD(root)),
    {"annotate", 0, ARG_NONE, FIELD(annotate),
     .help = "Mark frames: _[i] inline, _[k] kernel, _[j] JIT"},
    {0},
};

const struct command convert_command = {
    .name = "convert",
    .operands = "[PROFILE...] --to folded",
    .summary = "Write a profile as folded stacks",
    .details = VIEWING_DETAILS,
    .groups = (const struct flag_group[]){{"Flags", flags, 0}, VIEWING_GROUPS(FIELD(viewing)), {0}},
    .args_size = sizeof(struct convert_args),
    .run = convert_run,
};
