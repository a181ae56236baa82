/* SPDX-License-Identifier: MIT
 * whet profdata: finds the subcommand, and rewrites flags from LLVM's syntax to getopt's. */
#include "cli/feedback/profdata.h"

#include <unistd.h>

#include "base/scan.h"
#include "cli/commands.h"
#include "cli/console.h"

static const struct command *const subcommands[] = {
    &profdata_show_command,
    &profdata_merge_command,
    &profdata_overlap_command,
    NULL,
};

static const struct flag *find_flag(const struct command *command, whet_bytes name)
{
    for (const struct flag_group *group = command->groups; group->flags; group++)
        for (const struct flag *flag = group->flags; flag->name; flag++)
            if (bytes_is(name, flag->name) ||
                (name.size == 1 && name.data[0] == (uint8_t)flag->letter))
                return flag;
    return NULL;
}

/* To LLVM, any flag has one dash or two, and a switch may be "=true" or "=false". */
static int run_with_llvm_flags(const struct command *command, struct words line)
{
    whet_error err;
    CLEANUP(arena_free) struct arena arena = {0};
    char **argv = arena_new(&arena, char *, line.count + 1, &err);
    if (!argv)
        return console_fail(&err);
    int argc = 0;
    bool is_value = false, past_flags = false;
    for (size_t i = 0; i < line.count; i++) {
        char *word = argv[argc++] = line.items[i];
        if (is_value || past_flags || word[0] != '-' || (past_flags = strcmp(word, "--") == 0)) {
            is_value = false;
            continue;
        }
        const char *name = word + 1 + (word[1] == '-'), *value = strchrnul(name, '=');
        whet_bytes typed = {(const uint8_t *)name, (size_t)(value - name)};
        const struct flag *flag = find_flag(command, typed);
        if (!flag && (bytes_is(typed, "instr") || bytes_is(typed, "memory")))
            return command_misused(command, "%s asks for a kind of profile that is not read here",
                                   word);
        /* What is left to getopt: "-h", and a letter with its value, as in "-j4". */
        if (!flag && (typed.size < 2 || (typed.data[0] == 'j' && text_is_digit(typed.data[1]))))
            continue;
        bool is_switch = flag && !flag->value;
        is_value = flag && flag->value && !*value;
        if (is_switch && (strcmp(value, "=true") == 0 || strcmp(value, "=1") == 0))
            value = "";
        if (is_switch && (strcmp(value, "=false") == 0 || strcmp(value, "=0") == 0))
            argc--;
        else if (!(argv[argc - 1] =
                       arena_format(&arena, &err, "--%.*s%s",
                                    BYTES(flag ? bytes_of(flag->name) : typed), value)))
            return console_fail(&err);
    }
    argv[argc] = NULL;
    return command_run(command, argc, argv);
}

static int profdata_run(const void *args, struct words operands)
{
    (void)args;
    const struct command *chosen = command_choose(&profdata_command, operands);
    return chosen ? run_with_llvm_flags(chosen, operands) : EXIT_USAGE;
}

const struct command profdata_command = {
    .name = "profdata",
    .operands = "show|merge|overlap ...",
    .summary = "Show, merge and compare compilers' profiles",
    .details = "Flags are those of 'llvm-profdata --sample', with one dash or two.\n",
    .groups = (const struct flag_group[]){{0}},
    .subcommands = subcommands,
    .stop_at_operand = true,
    .run = profdata_run,
};
