/* SPDX-License-Identifier: MIT
 * The parts of help that list formats. They are filled in before main(), so that the tables of
 * commands and flags can point to them like any other text. */
#include <stdio.h>

#include "cli/view/viewing.h"
#include "formats/formats.h"

enum {
    LINE_WIDTH = 90,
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

__attribute__((constructor)) static void fill_format_help(void)
{
    struct format_help *help = &format_help;
    snprintf(help->inputs, sizeof help->inputs,
             "A PROFILE is %s, gzipped or not. The default is perf.data, '-' is standard input, "
             "and several are merged.\n",
             formats_list_inputs().text);
    wrap(help->inputs);
    snprintf(help->diff_inputs, sizeof help->diff_inputs,
             "Each is %s, gzipped or not.\nBOTH is folded stacks with two weights on each line, or "
             "the result of pprof -diff_base.\n",
             formats_list(FORMAT_READER_TITLES, 0, ", ", " or ").text);
    wrap(help->diff_inputs);
    snprintf(help->convert_summary, sizeof help->convert_summary, "Write a profile as %s",
             formats_list(FORMAT_WRITER_TITLES, 0, ", ", " or ").text);
    snprintf(help->writers, sizeof help->writers, "%s",
             formats_list(FORMAT_WRITER_NAMES, 0, "|", "|").text);
}
