/* SPDX-License-Identifier: MIT
 * The list of commands. */
#include "cli/commands.h"

const struct command *const all_commands[] = {
    &record_command,
    &report_command,
    &flame_command,
    &diff_command,
    &convert_command,
    &stack_command,
    &check_command,
    &profgen_command,
    &profdata_command,
    &bench_command,
    &pgo_command,
    &addr2line_command,
    &symbolize_command,
    &dwarf_command,
    &jfr_command,
    &describe_command,
    NULL,
};

const struct command *commands_find(const char *name)
{
    const struct command *const *command = all_commands;
    while (*command && strcmp((*command)->name, name) != 0)
        command++;
    return *command;
}
