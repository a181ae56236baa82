/* SPDX-License-Identifier: MIT
 * Splits a command into words with a shell's quoting (POSIX, Shell Command Language, 2.2). */
#pragma once

#include "base/arena.h"

/* A NULL follows the last word. If the command is at fault, the result is NULL and `refusal` is
 * set instead of `err`; its status is WHET_UNSUPPORTED for a command that needs a shell. */
char **words_split(const char *command, struct arena *arena, whet_error *refusal, whet_error *err);
