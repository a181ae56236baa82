/* SPDX-License-Identifier: MIT
 * Estimates execution counts from plain samples, which measure time. */
#pragma once

#include "code/code.h"
#include "counts/counts.h"

enum {
    /* The count that one sample gives a basic block of ordinary length. */
    ESTIMATE_PER_SAMPLE = 16,
};

/* Adds a range for each basic block of the sampled functions, and branches for the calls from and
 * to those functions. */
bool counts_estimate(struct counts *counts, struct code *code, whet_error *err);
