/* SPDX-License-Identifier: MIT
 * whet describe: writes the tables of commands as a manual page, in the macros of man(7), or as a
 * shell's completions of commands, flags and choices. Any other word completes as a file name. */
#include "cli/commands.h"
#include "cli/console.h"

static void write_roff(struct output *out, const char *text)
{
    for (const char *at = text; *at; at++) {
        if ((*at == '.' || *at == '\'') && (at == text || at[-1] == '\n'))
            output_text(out, "\\&");
        if (*at == '-')
            output_text(out, "\\-");
        else if (*at == '\\')
            output_text(out, "\\e");
        else if (*at == '\'')
            output_text(out, "\\(aq");
        else
            output_bytes(out, (whet_bytes){(const uint8_t *)at, 1});
    }
}

static void write_man_flag(struct output *out, const struct flag *flag)
{
    output_text(out, ".TP\n");
    if (flag->letter)
        output_format(out, "\\fB\\-%c\\fR, ", flag->letter);
    output_text(out, "\\fB\\-\\-");
    write_roff(out, flag->name);
    if (flag->value) {
        output_text(out, flag->kind == ARG_OPTIONAL ? "\\fR[=\\fI" : " \\fI");
        write_roff(out, flag->value);
    }
    output_text(out, flag->kind == ARG_OPTIONAL ? "\\fR]\n" : "\\fR\n");
    write_roff(out, flag->help);
    output_text(out, "\n");
}

static void write_man_usage(struct output *out, const struct command *command, const char *between)
{
    output_format(out, ".B whet %s\n[FLAGS] ", command->name);
    write_roff(out, command->operands);
    output_format(out, "\n%s\n", between);
    write_roff(out, command->summary);
    output_text(out, ".\n");
    write_roff(out, command->details ? command->details : "");
    for (const struct flag_group *group = command->groups; group->flags; group++) {
        output_format(out, ".SS %s\n", group->title);
        for (const struct flag *flag = group->flags; flag->name; flag++)
            if (flag->help)
                write_man_flag(out, flag);
    }
}

static void write_man_overview(struct output *out)
{
    output_text(out, ".SH NAME\nwhet \\- sample a Linux program, and make it faster\n"
                     ".SH SYNOPSIS\n.B whet\nCOMMAND [FLAGS] [OPERANDS]\n.SH COMMANDS\n");
    for (const struct command *const *command = all_commands; *command; command++) {
        output_format(out, ".TP\n.BR whet\\-%s (1)\n", (*command)->name);
        write_roff(out, (*command)->summary);
        output_text(out, "\n");
    }
    output_text(out, ".SH EXIT STATUS\n0 when done, 1 for a failure and 2 for wrong usage.\n"
                     "\\fBrecord\\fR passes on that of its command.\n"
                     ".SH SEE ALSO\nThe manual, which is installed in share/doc/whet.\n");
}

/* A NULL `command` gives the page of whet itself. */
static void write_man(const struct command *command, struct output *out)
{
    output_format(out, ".TH whet%s%s 1 \"\" \"whet %s\"\n.nh\n.ad l\n", command ? "-" : "",
                  command ? command->name : "", whet_version());
    if (!command) {
        write_man_overview(out);
        return;
    }
    output_format(out, ".SH NAME\nwhet\\-%s \\- ", command->name);
    write_roff(out, command->summary);
    output_text(out, "\n.SH SYNOPSIS\n");
    write_man_usage(out, command, ".SH DESCRIPTION");
    for (const struct command *const *sub = command->subcommands; sub && *sub; sub++) {
        output_format(out, ".SH %s\n", (*sub)->name);
        write_man_usage(out, *sub, ".PP");
    }
    output_text(out, ".SH SEE ALSO\n.BR whet (1)\n");
}

/* Runs over the flags that help lists. */
#define FOR_EACH_FLAG(item, command)                                                               \
    for (const struct flag_group *group_ = (command)->groups; group_->flags; group_++)             \
        for (const struct flag *item = group_->flags; (item)->name; (item)++) /* NOLINT */         \
            if ((item)->help)

typedef void command_writer(const struct command *command, struct output *out);

/* Subcommands come before their parent, whose pattern would match them too. */
static void write_each(command_writer *write, struct output *out)
{
    for (const struct command *const *command = all_commands; *command; command++) {
        for (const struct command *const *sub = (*command)->subcommands; sub && *sub; sub++)
            write(*sub, out);
        write(*command, out);
    }
}

static const char *last_word(const struct command *command)
{
    const char *blank = strrchr(command->name, ' ');
    return blank ? blank + 1 : command->name;
}

static void write_names(const struct command *const *list, struct output *out)
{
    for (; list && *list; list++)
        output_format(out, "%s ", last_word(*list));
}

/* Writes "a|b" as "a b", between `before` and `after`. */
static void write_choices(const char *before, const struct flag *flag, const char *after,
                          struct output *out)
{
    output_text(out, before);
    for (const char *at = flag->value; *at; at++)
        output_format(out, "%c", *at == '|' ? ' ' : *at);
    output_text(out, after);
}

/* Writes text that stands between single quotes. Each byte of `special` gets a backslash. */
static void write_quoted(const char *text, const char *special, struct output *out)
{
    for (; *text; text++) {
        if (*text == '\'')
            output_text(out, "'\\''");
        else
            output_format(out, "%s%c", strchr(special, *text) ? "\\" : "", *text);
    }
}

static bool takes_word(const struct flag *flag)
{
    return flag->value && flag->kind != ARG_OPTIONAL;
}

static void write_bash_case(const struct command *command, struct output *out)
{
    output_format(out, "    '%s '*)\n        flags='", command->name);
    FOR_EACH_FLAG(flag, command)
    output_format(out, "--%s ", flag->name);
    output_text(out, "--help' words='");
    write_names(command->subcommands, out);
    output_text(out, "'\n");
    FOR_EACH_FLAG(flag, command)
    {
        if (flag->kind != ARG_CHOICE)
            continue;
        output_format(out, "        [[ $3 == --%s ]]", flag->name);
        write_choices(" && words='", flag, "'\n", out);
    }
    output_text(out, "        ;;\n");
}

static void write_bash(struct output *out)
{
    output_text(out, "_whet() {\n    local flags='' words=''\n    case "
                     "\"${COMP_WORDS[*]:1:COMP_CWORD-1} \" in\n");
    write_each(write_bash_case, out);
    output_text(out, "    ' ' | 'help ') flags='--help --version' words='help ");
    write_names(all_commands, out);
    output_text(out, "' ;;\n    esac\n    [[ $2 == -* ]] && words=$flags\n"
                     "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$2\")\n}\n"
                     "complete -o default -F _whet whet\n");
}

static void write_zsh_case(const struct command *command, struct output *out)
{
    output_format(out, "'%s '*)\n    _arguments", command->name);
    FOR_EACH_FLAG(flag, command)
    {
        output_format(out, " \\\n        '*--%s%s[", flag->name, takes_word(flag) ? "=" : "");
        write_quoted(flag->help, "[]:", out);
        if (flag->kind == ARG_CHOICE)
            write_choices("]: :(", flag, ")'", out);
        else
            output_text(out, takes_word(flag) ? "]: :_files'" : "]'");
    }
    output_text(out, command->subcommands ? " '*: :(" : " '*: :_files");
    write_names(command->subcommands, out);
    output_text(out, command->subcommands ? ")' ;;\n" : "' ;;\n");
}

static void write_zsh(struct output *out)
{
    output_text(out, "#compdef whet\ncase \"${words[2,CURRENT-1]} \" in\n");
    write_each(write_zsh_case, out);
    output_text(out, "*)\n    local -a choices=(\n");
    for (const struct command *const *command = all_commands; *command; command++) {
        output_format(out, "        '%s:", (*command)->name);
        write_quoted((*command)->summary, "", out);
        output_text(out, "'\n");
    }
    output_text(out, "    )\n    _describe command choices ;;\nesac\n");
}

static void write_fish_lines(const struct command *command, struct output *out)
{
    int parent_size = (int)(last_word(command) - command->name);
    output_format(out, "complete -c whet -f -n '__whet_follows \"%.*s\\\\z\"' -a %s -d '",
                  parent_size, command->name, last_word(command));
    write_quoted(command->summary, "\\", out);
    output_text(out, "'\n");
    FOR_EACH_FLAG(flag, command)
    {
        output_format(out, "complete -c whet -n '__whet_follows \"%s \"' -l %s", command->name,
                      flag->name);
        if (flag->letter)
            output_format(out, " -s %c", flag->letter);
        if (flag->kind == ARG_CHOICE)
            write_choices(" -x -a '", flag, "'", out);
        else if (takes_word(flag))
            output_text(out, " -r");
        output_text(out, " -d '");
        write_quoted(flag->help, "\\", out);
        output_text(out, "'\n");
    }
}

static void write_fish(struct output *out)
{
    output_text(out, "function __whet_follows\n    string match -qr -- \"^\\S+ $argv\" (string "
                     "join ' ' -- (commandline -opc) '')\nend\n");
    write_each(write_fish_lines, out);
}

enum format {
    MAN = 1,
    BASH,
    ZSH,
    FISH,
};

static void (*const completion_writers[])(struct output *) = {
    [BASH] = write_bash, [ZSH] = write_zsh, [FISH] = write_fish};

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
    if (!out)
        return console_fail(&err);
    format_help_fill();
    if (args->format == MAN)
        write_man(command, out);
    else
        completion_writers[args->format](out);
    return console_finish(out);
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
