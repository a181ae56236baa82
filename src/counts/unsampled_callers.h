/* SPDX-License-Identifier: MIT
 * Finds the calls that must have run for hot code to be reached, although no sample saw them. */
#pragma once

#include "counts/executed.h"

/* From each hot function whose symbol is local, it goes back through direct calls to one that is
 * global or has no such caller. A call on that way whose count is 0 gets 1. Where the samples do
 * not tell which of several callers it was, it takes one. The paths through all these functions are
 * then marked, as by paths_mark(). `executed` has the counts' ranges. */
bool callers_mark(struct executed *executed, struct code *code, const struct counts *counts,
                  whet_error *err);
