/* SPDX-License-Identifier: MIT
 * Command lines and messages as binutils and LLVM have them. */
#include "cli/symbolize/drop_in.h"

#include <libiberty/libiberty.h>
#include <stdarg.h>
#include <unistd.h>

#include "base/escape.h"

struct requests drop_in_requests(struct words operands)
{
    return (struct requests){.items = operands.items,
                             .count = operands.count,
                             .fd = STDIN_FILENO,
                             .fd_name = "standard input"};
}

void drop_in_expand_files(struct words *line)
{
    static char **expanded; /* It lasts as long as the process's own arguments. */
    int count = (int)line->count;
    expanded = line->items;
    expandargv(&count, &expanded);
    *line = (struct words){expanded, (size_t)count};
}

void drop_in_say(const char *format, ...)
{
    char message[4096];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    struct output out;
    output_attach(&out, STDERR_FILENO, "standard error");
    escape_terminal(&out, bytes_of(message));
    output_text(&out, "\n");
    whet_error nowhere_to_report;
    output_finish(&out, &nowhere_to_report);
}
