/* SPDX-License-Identifier: MIT
 * Building tests/fixtures/workload.c, and measuring the stacks that whet finds in a recording. */
#pragma once

#include "support/support.h"

/* `compiler` includes its flags. */
void build_workload(const char *name, const char *compiler);

/* Folded stacks, counted in samples. `arguments` are those of `whet convert`. */
char *folded(const char *arguments);

/* The number of samples whose stack matches a POSIX extended expression. */
uint64_t samples_matching(const char *stacks, const char *pattern);

/* Fails unless the stacks that match `pattern` are that share of all samples, in percent. It fails
 * as FAIL_SHARE() does. */
#define CHECK_SHARE(stacks, pattern, low, high)                                                    \
    check_share(__FILE__, __LINE__, stacks, pattern, low, high)
void check_share(const char *file, int line, const char *stacks, const char *pattern, double low,
                 double high);

/* A shell command that waits up to 20 seconds for another to succeed. */
char *until(const char *condition);
