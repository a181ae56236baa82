/* SPDX-License-Identifier: MIT
 * Recognizes the programs that tracing would change, or that the tracer cannot sample. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* Whether to trace the program that a process runs; if not, a warning says why. A program that
 * `has_just_started` under the tracer has lost any setuid privilege, which gets a warning too. */
bool program_suits_tracing(pid_t pid, bool has_just_started, const whet_warnings *warnings);
