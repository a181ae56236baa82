/* SPDX-License-Identifier: MIT
 * Every command. Each is defined in the file of its name, and listed in commands.c. */
#pragma once

#include "base/setting.h"
#include "cli/command.h"

extern const struct command record_command;
extern const struct command report_command;
extern const struct command flame_command;
extern const struct command diff_command;
extern const struct command convert_command;
extern const struct command stack_command;
extern const struct command check_command;
extern const struct command profgen_command;
extern const struct command llvm_profgen_command;
extern const struct command profdata_command;
extern const struct command bench_command;
extern const struct command pgo_command;
extern const struct command addr2line_command;
extern const struct command dwarf_command;
extern const struct command symbolize_command;
extern const struct command jfr_command;
extern const struct command describe_command;

/* In the order that help lists them, and then NULL. */
extern const struct command *const all_commands[];

/* NULL if no command has this name. */
const struct command *commands_find(const char *name);

/* For setting_install(), which a program calls before it runs a command. */
extern const struct setting_spelling all_settings[];
