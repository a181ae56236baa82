/* SPDX-License-Identifier: MIT
 * What `whet profgen` and a link named llvm-profgen share once their flags are read. */
#pragma once

#include "cli/command.h"
#include "profgen/profgen.h"

/* Runs the job on `inputs`, says on standard error what became of the samples and whether they were
 * enough, and returns the exit status. */
int profgen_run_and_report(struct profgen_options *options, struct words inputs, const char *output,
                           bool is_quiet);
