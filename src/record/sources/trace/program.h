/* SPDX-License-Identifier: MIT
 * The programs that tracing would change, or that cannot be sampled. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* Whether to trace the program that a process runs. It warns if not, and if it has lost the
 * privilege that its file grants because it was traced as it `has_just_started`. */
bool program_suits_tracing(pid_t pid, bool has_just_started, const whet_warnings *warnings);
