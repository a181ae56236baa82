/* SPDX-License-Identifier: MIT
 * Finds the code that must have run before and after sampled code, although no sample saw it. */
#pragma once

#include "counts/executed.h"

typedef VEC(struct code_function *) function_list;

/* In each function, takes one path from its entry to each instruction that has a count, and one to
 * its exit. An instruction on those whose count is 0 gets 1, and the functions that they call
 * directly are treated alike. The list serves as the work list, and is left empty. */
bool paths_mark(struct executed *executed, struct code *code, function_list *functions,
                whet_error *err);
