/* SPDX-License-Identifier: MIT
 * Checks of GCC's notes and counts, for any release of GCC. */
#pragma once

#include "support/support.h"

/* Builds counted_calls.c with the GCC whose commands start with `prefix`, and runs it twice. That
 * leaves calls.gcno and calls.gcda. */
void count_calls(const char *prefix, const char *flags);

/* Checks what is read from those files against gcov-dump and gcov, and that counts are written back
 * as they were. */
void check_gcov_files(const char *prefix, const char *flags);
