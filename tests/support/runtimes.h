/* SPDX-License-Identifier: MIT
 * Recording the programs of tests/fixtures/runtimes, and judging their stacks. */
#pragma once

#include "support/stacks.h"

/* Put it before a command that runs in the folder of build_known(). */
#define AS_NOBODY "HOME=$PWD setpriv --reuid 65534 --regid 65534 --clear-groups "

/* Makes the current folder anyone's, and fills it with whet, the programs and their library. */
void build_known(void);

/* Runs `recorder`, which ends in a program that takes a time, and holds the recording against the
 * program's own account. Returns the folded stacks. */
char *check_known(const char *recorder);

/* The number of the line that has this text, in a file of the current folder. */
int line_of(const char *path, const char *marker);

/* In a recording of known.py, the hot loop's two lines lead, in either order. */
void check_python_lines(void);
