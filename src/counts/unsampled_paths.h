/* SPDX-License-Identifier: MIT
 * Finds the code that must have run before and after sampled code, although no sample saw it. */
#pragma once

#include "counts/executed.h"

typedef VEC(struct code_function *) function_list;

/* In each function, chooses one path from the entry to each instruction that has a count, and one
 * to an exit. Instructions on these paths get the count 1 if they had 0, and the functions that
 * they call directly are treated in the same way. `functions` serves as the work list, and is left
 * empty. */
bool paths_mark(struct executed *executed, struct code *code, function_list *functions,
                whet_error *err);
