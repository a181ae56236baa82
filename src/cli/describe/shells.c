/* SPDX-License-Identifier: MIT
 * Completions of commands, flags and choices. Any other word is completed as a file. */
#include "cli/commands.h"
#include "cli/describe/describe.h"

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

static void write_choices(const struct flag *flag, struct output *out)
{
    for (const char *at = flag->value; *at; at++)
        output_format(out, "%c", *at == '|' ? ' ' : *at);
}

/* For between single quotes. Bytes of `special` get a backslash. */
static void write_quoted(const char *text, const char *special, struct output *out)
{
    for (; *text; text++)
        output_format(out,
                      *text == '\''            ? "'\\%c'"
                      : strchr(special, *text) ? "\\%c"
                                               : "%c",
                      *text);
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
        output_format(out, "        [[ $3 == --%s ]] && words='", flag->name);
        write_choices(flag, out);
        output_text(out, "'\n");
    }
    output_text(out, "        ;;\n");
}

void completion_write_bash(struct output *out)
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
        output_text(out, !takes_word(flag)          ? "]"
                         : flag->kind == ARG_CHOICE ? "]: :("
                                                    : "]: :_files");
        if (flag->kind == ARG_CHOICE)
            write_choices(flag, out);
        output_text(out, flag->kind == ARG_CHOICE ? ")'" : "'");
    }
    output_text(out, command->subcommands ? " '*: :(" : " '*: :_files");
    write_names(command->subcommands, out);
    output_text(out, command->subcommands ? ")' ;;\n" : "' ;;\n");
}

void completion_write_zsh(struct output *out)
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
        output_text(out, flag->kind == ARG_CHOICE ? " -x -a '" : takes_word(flag) ? " -r" : "");
        if (flag->kind == ARG_CHOICE)
            write_choices(flag, out);
        output_text(out, flag->kind == ARG_CHOICE ? "' -d '" : " -d '");
        write_quoted(flag->help, "\\", out);
        output_text(out, "'\n");
    }
}

void completion_write_fish(struct output *out)
{
    output_text(out, "function __whet_follows\n    string match -qr -- \"^\\S+ $argv\" (string "
                     "join ' ' -- (commandline -opc) '')\nend\n");
    write_each(write_fish_lines, out);
}
