/* SPDX-License-Identifier: MIT
 * The whet command: finds the subcommand and runs it. */
#include <unistd.h>

#include "cli/commands.h"
#include "cli/console.h"

static const struct command *find_command(const char *name)
{
    const struct command *found = commands_find(name);
    if (found)
        return found;
    struct suggestion near = {.typed = bytes_of(name)};
    for (const struct command *const *command = all_commands; *command; command++)
        suggestion_consider(&near, (*command)->name);
    suggestion_consider(&near, "help");
    suggestion_consider(&near, "--version");
    if (near.best)
        command_misused(NULL, "unknown command '%s'; did you mean '%s'?", name, near.best);
    else
        command_misused(NULL, "unknown command '%s'", name);
    return NULL;
}

/* The drop-in that a link's name asks for, as "x86_64-linux-gnu-addr2line" does; or NULL. */
static const struct command *find_linked_command(const char *path)
{
    const char *name = basename(path);
    if (strstr(name, "llvm-symbolizer") || strstr(name, "llvm-addr2line"))
        return &symbolize_command;
    if (strstr(name, "llvm-profgen"))
        return &llvm_profgen_command;
    return strstr(name, "addr2line") ? &addr2line_command : NULL;
}

static bool asks_for_help(const char *word)
{
    return strcmp(word, "help") == 0 || strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

static int print_version(void)
{
    struct output out;
    output_attach(&out, STDOUT_FILENO, "standard output");
    output_format(&out, "whet %s\n", whet_version());
    return console_finish(&out);
}

int main(int argc, char **argv)
{
    setting_install(all_settings);
    console_command_line = argv;
    console_catch_lost_mappings();
    const struct command *linked = argc > 0 ? find_linked_command(argv[0]) : NULL;
    if (linked)
        return command_run(linked, argc, argv);
    if (argc < 2)
        return help_for_whet(all_commands);
    if (strcmp(argv[1], "--version") == 0)
        return print_version();
    bool help = asks_for_help(argv[1]);
    if (help && (argc == 2 || asks_for_help(argv[2])))
        return help_for_whet(all_commands);
    const struct command *command = find_command(argv[help ? 2 : 1]);
    if (!command)
        return EXIT_USAGE;
    return help ? help_for_command(command) : command_run(command, argc - 1, argv + 1);
}
