/* SPDX-License-Identifier: MIT
 * Runs whet's stand-ins beside the tools that they stand in for. */
#pragma once

#include "support/support.h"

/* Makes the folders "ours" and "model". Each has addr2line, llvm-addr2line and llvm-symbolizer. */
void link_dropins(void);

/* Builds symbolize_subject.cpp as `output`, unless that exists. `compiler` has its flags. */
void build_subject(const char *output, const char *compiler);

/* Writes each address of the fixture's own functions to the file `list`, a line each. */
void list_subject_addresses(const char *binary, const char *list);

/* Runs the command with each folder first on PATH, and fails unless output, diagnostics and exit
 * status are the same. Returns the output. */
PRINTF(1) char *check_as_model(const char *format, ...);
