/* SPDX-License-Identifier: MIT
 * Finds the calls that must have run for hot code to be reached, although no sample saw them. */
#pragma once

#include "counts/executed.h"

/* From each hot function with a local symbol, follows direct calls backwards until a function is
 * global or has no such caller. Each call on that chain gets the count 1 if it had 0. Where the
 * samples do not show which of several callers ran, the likeliest is chosen. paths_mark() then runs
 * on all these functions. `executed` must already hold the ranges of `counts`. */
bool callers_mark(struct executed *executed, struct code *code, const struct counts *counts,
                  whet_error *err);
