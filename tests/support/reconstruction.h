/* SPDX-License-Identifier: MIT
 * Checks counts that whet pgo reconstructs for fixtures/known_branches.cpp. */
#pragma once

#include "support/pgo_project.h"

/* Leaves the project with the results of `whet pgo --mode sample`, by that compiler. */
void reconstruct_known_branches(const char *compiler);

/* GCC's own gcov must find the known shares in the counts, and GCC the target of the call. `prefix`
 * comes before the names of GCC's programs. */
void check_reconstructed_for_gcc(const char *prefix);
