/* SPDX-License-Identifier: MIT
 * whet describe: writes a manual page, or completions for a shell. */
#include "cli/describe/describe.h"

#include "cli/commands.h"
#include "cli/console.h"

enum format {
    MAN = 1,
    BASH,
    ZSH,
    FISH,
};

struct describe_args {
    unsigned format;
};

static int describe_run(const void *context, struct words operands)
{
    const struct describe_args *args = context;
    if (!args->format)
        return command_misused(&describe_command, "choose a format, such as --to bash");
    if (operands.count > (args->format == MAN))
        return command_misused(&describe_command, "only a manual page is of one command");
    const struct command *command = operands.count ? commands_find(operands.items[0]) : NULL;
    if (operands.count && !command)
        return command_misused(NULL, "unknown command '%s'", operands.items[0]);
    whet_error err;
    struct output *out = console_open_output("-", (struct words){0}, &err);
    if (out && args->format == MAN)
        man_write(command, out);
    else if (out)
        (args->format == BASH  ? completion_write_bash
         : args->format == ZSH ? completion_write_zsh
                               : completion_write_fish)(out);
    return console_conclude(out, out != NULL, &err);
}

static const struct flag flags[] = {
    {"to", 0, ARG_CHOICE, offsetof(struct describe_args, format), "man|bash|zsh|fish",
     .help = "What to write"},
    {0},
};

const struct command describe_command = {
    .name = "describe",
    .operands = "--to FORMAT [COMMAND]",
    .summary = "Write a manual page, or completions for a shell",
    .groups = (const struct flag_group[]){{"Flags", flags, 0}, {0}},
    .args_size = sizeof(struct describe_args),
    .run = describe_run,
};
