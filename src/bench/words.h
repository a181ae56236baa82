/* SPDX-License-Identifier: MIT
 * Splits a command into words with a shell's quoting (POSIX, Shell Command Language, 2.2). */
#pragma once

#include "base/arena.h"

/* A NULL follows the last word. What only a shell could carry out, such as a pipe, a variable or a
 * pattern, is WHET_UNSUPPORTED. */
char **words_split(const char *command, struct arena *arena, whet_error *err);
