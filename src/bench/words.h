/* SPDX-License-Identifier: MIT
 * Splits a command into words with a shell's quoting (POSIX, Shell Command Language, 2.2). */
#pragma once

#include "base/arena.h"

/* A NULL follows the last word. A command that cannot be split gives NULL with `refusal` filled,
 * and not `err`: as WHET_UNSUPPORTED if only a shell could carry it out, as a pipe or a variable.
 */
char **words_split(const char *command, struct arena *arena, whet_error *refusal, whet_error *err);
