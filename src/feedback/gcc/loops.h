/* SPDX-License-Identifier: MIT
 * Keeps hot loops hot where GCC up to 15 does not inline a function before it reads the profile,
 * as across files with -flto. It then guesses some ten iterations for each call, so the loop of a
 * function that is called once comes out cold. */
#pragma once

#include "feedback/feedback.h"

/* Gives a body of its own to each function that was only seen inlined, and has a line that ran far
 * more often than its call. The line of that call gets at least its entry count. */
bool gcc_outline_loops(struct feedback *f, whet_error *err);
