/* SPDX-License-Identifier: MIT
 * The list of commands. */
#include "cli/commands.h"

#define ADDRESS_OF(name) &(name),
const struct command *const all_commands[] = {EACH_COMMAND(ADDRESS_OF) NULL};

const struct command *commands_find(const char *name)
{
    const struct command *const *command = all_commands;
    while (*command && strcmp((*command)->name, name) != 0)
        command++;
    return *command;
}
