/* SPDX-License-Identifier: MIT
 * What `whet profgen` and a link named llvm-profgen share once their flags are read. */
#pragma once

#include "cli/command.h"
#include "profgen/profgen.h"

/* Says how many samples were used, and why the others were not. Pass it as `on_loaded`. */
void profgen_say_use(const struct profgen_result *result);

/* Says what was written for LLVM or GCC, and whether the samples were enough. */
void profgen_say_written(const struct profgen_result *result);

/* Runs the job on `inputs`, reports on standard error, and returns the exit status. */
int profgen_run_and_report(struct profgen_options *options, struct words inputs, const char *output,
                           bool is_quiet);
