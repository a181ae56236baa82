/* SPDX-License-Identifier: MIT
 * Help, from the tables that declare the commands, and suggestions for mistyped words. */
#include <stdio.h>
#include <unistd.h>

#include "cli/console.h"
#include "formats/formats.h"

enum {
    LINE_WIDTH = 90,
    HELP_COLUMN = 28,
    MAX_WORD = 32, /* No command or flag has a longer name. */
};

struct format_help format_help;

/* Turns blanks into line ends, where a line would be too long. */
static void wrap(char *text)
{
    char *line = text, *blank = NULL;
    for (char *at = text; *at; at++) {
        if (*at == ' ' || *at == '\n') {
            if (at - line > LINE_WIDTH && blank > line) {
                *blank = '\n';
                line = blank + 1;
            }
            blank = at;
            line = *at == '\n' ? at + 1 : line;
        }
    }
}

void format_help_fill_writers(void)
{
    snprintf(format_help.writers, sizeof format_help.writers, "%s",
             formats_list(FORMAT_WRITER_NAMES, 0, "|", "|").text);
}

void format_help_fill(void)
{
    struct format_help *help = &format_help;
    snprintf(help->inputs, sizeof help->inputs,
             "A PROFILE is %s, gzipped or not, or the result of 'whet archive'. The default is "
             "perf.data, '-' is standard input, "
             "and several are merged.\n",
             formats_list_inputs().text);
    wrap(help->inputs);
    snprintf(help->diff_inputs, sizeof help->diff_inputs,
             "Each is %s, gzipped or not, or the result of 'whet archive'.\nBOTH is folded stacks "
             "with two weights on each line, or "
             "the result of pprof -diff_base.\n",
             formats_list_inputs().text);
    wrap(help->diff_inputs);
    snprintf(help->convert_summary, sizeof help->convert_summary, "Write a profile as %s",
             formats_list(FORMAT_WRITER_TITLES, 0, ", ", " or ").text);
    format_help_fill_writers();
}

static void write_flag(struct output *out, const struct flag *flag)
{
    char letter[] = {'-', flag->letter, ',', '\0'}, usage[128];
    int size = snprintf(usage, sizeof usage,
                        flag->kind == ARG_OPTIONAL ? "  %3s --%s[=%s]" : "  %3s --%s %s",
                        flag->letter ? letter : "", flag->name, flag->value ? flag->value : "");
    if (size < HELP_COLUMN)
        output_format(out, "%-*s%s\n", HELP_COLUMN, usage, flag->help);
    else
        output_format(out, "%s\n%*s%s\n", usage, HELP_COLUMN, "", flag->help);
}

void help_write(const struct command *command, struct output *out)
{
    output_format(out, "Usage: whet %s [FLAGS] %s\n\n%s.\n%s", command->name, command->operands,
                  command->summary, command->details ? command->details : "");
    for (const struct flag_group *group = command->groups; group->flags; group++) {
        output_format(out, "\n%s:\n", group->title);
        for (const struct flag *flag = group->flags; flag->name; flag++)
            if (flag->help)
                write_flag(out, flag);
    }
    for (const struct command *const *sub = command->subcommands; sub && *sub; sub++) {
        output_text(out, "\n");
        help_write(*sub, out);
    }
}

int help_for_command(const struct command *command)
{
    format_help_fill();
    struct output out;
    output_attach(&out, STDOUT_FILENO, "standard output");
    help_write(command, &out);
    return console_finish(&out);
}

int help_for_whet(const struct command *const *commands)
{
    format_help_fill();
    struct output out;
    output_attach(&out, STDOUT_FILENO, "standard output");
    output_text(&out, "Usage: whet COMMAND [FLAGS] [OPERANDS]\n\n"
                      "whet samples a Linux program and shows where its time goes.\n\n"
                      "Commands:\n");
    for (; *commands; commands++)
        output_format(&out, "  %-11s%s\n", (*commands)->name, (*commands)->summary);
    output_text(&out, "\n'whet help COMMAND' lists a command's flags, and 'whet --version' gives "
                      "the version.\n");
    return console_finish(&out);
}

/* How many letters must be added, removed, changed or swapped with a neighbour to turn a into b. */
static size_t edit_distance(whet_bytes a, whet_bytes b)
{
    size_t cost[MAX_WORD + 1][MAX_WORD + 1] = {0};
    for (size_t i = 0; i <= a.size; i++) {
        for (size_t k = 0; k <= b.size; k++) {
            if (i == 0 || k == 0) {
                cost[i][k] = i + k;
                continue;
            }
            size_t best = MIN(cost[i - 1][k], cost[i][k - 1]) + 1;
            best = MIN(best, cost[i - 1][k - 1] + (a.data[i - 1] != b.data[k - 1]));
            if (i > 1 && k > 1 && a.data[i - 1] == b.data[k - 2] && a.data[i - 2] == b.data[k - 1])
                best = MIN(best, cost[i - 2][k - 2] + 1);
            cost[i][k] = best;
        }
    }
    return cost[a.size][b.size];
}

void suggestion_consider(struct suggestion *suggestion, const char *known)
{
    whet_bytes typed = suggestion->typed, word = bytes_of(known);
    if (typed.size == 0 || typed.size > MAX_WORD || word.size > MAX_WORD)
        return;
    size_t distance = edit_distance(typed, word);
    bool starts_alike = memcmp(typed.data, word.data, MIN(typed.size, word.size)) == 0;
    if ((starts_alike || distance <= (word.size + 1) / 3) &&
        (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = known;
        suggestion->distance = distance;
    }
}
