/* SPDX-License-Identifier: MIT
 * What the addr2line and symbolize commands share. */
#pragma once

#include "cli/command.h"
#include "symbolize/reply/serve.h"

/* The operands, or without any, the lines of standard input. */
struct requests drop_in_requests(struct words operands);

/* Replaces each "@file" on a command line with the words of that file. */
void drop_in_expand_files(struct words *line);

/* Prints a line to standard error, with its control bytes made visible. */
PRINTF(1) void drop_in_say(const char *format, ...);
