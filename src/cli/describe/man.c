/* SPDX-License-Identifier: MIT
 * Manual pages, in the macros of man(7). */
#include "cli/commands.h"
#include "cli/describe/describe.h"

static void write_text(struct output *out, const char *text)
{
    for (const char *at = text; *at; at++) {
        if ((*at == '.' || *at == '\'') && (at == text || at[-1] == '\n'))
            output_text(out, "\\&");
        if (*at == '-' || *at == '\\' || *at == '\'')
            output_text(out, *at == '-' ? "\\-" : *at == '\\' ? "\\e" : "\\(aq");
        else
            output_bytes(out, (whet_bytes){(const uint8_t *)at, 1});
    }
}

static void write_flag(struct output *out, const struct flag *flag)
{
    output_text(out, ".TP\n");
    if (flag->letter)
        output_format(out, "\\fB\\-%c\\fR, ", flag->letter);
    output_text(out, "\\fB\\-\\-");
    write_text(out, flag->name);
    output_text(out, !flag->value ? "" : flag->kind == ARG_OPTIONAL ? "\\fR[=\\fI" : " \\fI");
    write_text(out, flag->value ? flag->value : "");
    output_text(out, flag->kind == ARG_OPTIONAL ? "\\fR]\n" : "\\fR\n");
    write_text(out, flag->help);
    output_text(out, "\n");
}

static void write_usage(struct output *out, const struct command *command, const char *between)
{
    output_format(out, ".B whet %s\n[FLAGS] ", command->name);
    write_text(out, command->operands);
    output_format(out, "\n%s\n", between);
    write_text(out, command->summary);
    output_text(out, ".\n");
    write_text(out, command->details ? command->details : "");
    for (const struct flag_group *group = command->groups; group->flags; group++) {
        output_format(out, ".SS %s\n", group->title);
        for (const struct flag *flag = group->flags; flag->name; flag++)
            if (flag->help)
                write_flag(out, flag);
    }
}

static void write_overview(struct output *out)
{
    output_text(out, ".SH NAME\nwhet \\- sample a Linux program, and make it faster\n"
                     ".SH SYNOPSIS\n.B whet\nCOMMAND [FLAGS] [OPERANDS]\n.SH COMMANDS\n");
    for (const struct command *const *command = all_commands; *command; command++) {
        output_format(out, ".TP\n.BR whet\\-%s (1)\n", (*command)->name);
        write_text(out, (*command)->summary);
        output_text(out, "\n");
    }
    output_text(out, ".SH EXIT STATUS\n0 when done, 1 for a failure and 2 for wrong usage.\n"
                     "\\fBrecord\\fR passes on that of its command.\n"
                     ".SH SEE ALSO\nThe manual, which is installed in share/doc/whet.\n");
}

void man_write(const struct command *command, struct output *out)
{
    output_format(out, ".TH whet%s%s 1 \"\" \"whet %s\"\n.nh\n.ad l\n", command ? "-" : "",
                  command ? command->name : "", whet_version());
    if (!command) {
        write_overview(out);
        return;
    }
    output_format(out, ".SH NAME\nwhet\\-%s \\- ", command->name);
    write_text(out, command->summary);
    output_text(out, "\n.SH SYNOPSIS\n");
    write_usage(out, command, ".SH DESCRIPTION");
    for (const struct command *const *sub = command->subcommands; sub && *sub; sub++) {
        output_format(out, ".SH %s\n", (*sub)->name);
        write_usage(out, *sub, ".PP");
    }
    output_text(out, ".SH SEE ALSO\n.BR whet (1)\n");
}
