/* SPDX-License-Identifier: MIT
 * The subcommands of whet profdata, and what they share. */
#pragma once

#include "cli/command.h"

extern const struct command profdata_show_command;
extern const struct command profdata_merge_command;
extern const struct command profdata_overlap_command;

/* llvm-profdata needs --sample, since its default is another kind of profile. */
#define PROFDATA_SAMPLE_FLAG(field)                                                                \
    {"sample", 0, ARG_NONE, field, .help = "Accepted and ignored: the contents tell the kind"}

#define PROFDATA_OUTPUT_FLAG(field)                                                                \
    {"output", 'o', ARG_TEXT, field, "FILE", .help = "Write here (default: standard output)"}
