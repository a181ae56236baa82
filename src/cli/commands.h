/* SPDX-License-Identifier: MIT
 * Every command. Each is defined in the file of its name. */
#pragma once

#include "base/setting.h"
#include "cli/command.h"

/* In the order that help lists them. */
#define EACH_COMMAND(ROW)                                                                          \
    ROW(record_command)                                                                            \
    ROW(report_command)                                                                            \
    ROW(annotate_command)                                                                          \
    ROW(flame_command)                                                                             \
    ROW(diff_command)                                                                              \
    ROW(convert_command)                                                                           \
    ROW(archive_command)                                                                           \
    ROW(cache_command)                                                                             \
    ROW(stack_command)                                                                             \
    ROW(check_command)                                                                             \
    ROW(profgen_command)                                                                           \
    ROW(profdata_command)                                                                          \
    ROW(bench_command)                                                                             \
    ROW(pgo_command)                                                                               \
    ROW(addr2line_command)                                                                         \
    ROW(symbolize_command)                                                                         \
    ROW(dwarf_command)                                                                             \
    ROW(jfr_command)                                                                               \
    ROW(describe_command)

#define DECLARE_COMMAND(name) extern const struct command name;
EACH_COMMAND(DECLARE_COMMAND)
DECLARE_COMMAND(llvm_profgen_command) /* Runs only through a link's name, so it is not listed. */

/* EACH_COMMAND, and then NULL. */
extern const struct command *const all_commands[];

/* NULL if no command has this name. */
const struct command *commands_find(const char *name);

/* For setting_install(), which a program calls before it runs a command. */
extern const struct setting_spelling all_settings[];
