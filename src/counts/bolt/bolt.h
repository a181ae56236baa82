/* SPDX-License-Identifier: MIT
 * Counts as fdata, the profile that llvm-bolt reads (bolt/lib/Profile/DataReader.cpp).
 *
 *     1 FUNCTION OFFSET 1 FUNCTION OFFSET MISPREDICTED COUNT    a taken branch or a fall-through
 *     1 FUNCTION OFFSET COUNT                                   after "no_lbr": a plain sample
 *
 * Offsets are hexadecimal, and other code is "0 [unknown] 0". */
#pragma once

#include "base/output.h"
#include "code/code.h"
#include "counts/counts.h"

/* Fails for a binary that BOLT has rewritten, whose addresses are not those of its input. */
bool bolt_check_binary(const struct code *code, whet_error *err);

/* `counts` must have no contexts. Plain samples are written only if there are no branches. */
bool bolt_write(const struct counts *counts, struct code *code, struct output *out,
                whet_error *err);
