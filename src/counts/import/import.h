/* SPDX-License-Identifier: MIT
 * Reads one recording into counts. */
#pragma once

#include "counts/import/branches.h"
#include "counts/import/load.h"

/* One for each event, by its number in a recording. They serve one recording after another, so
 * that the code is asked about a branch once. Zeroed, there are none. */
typedef VEC(struct branch_counter) branch_counters;

/* `why_unused` gets the likeliest cause, without the input's name, in case no sample was of use. */
bool counts_import(struct input *in, bool is_text, struct counts_load *load,
                   branch_counters *counters, struct counts_parts *parts, whet_error *why_unused,
                   whet_error *err);

/* Suits CLEANUP(). */
void branch_counters_free(branch_counters *counters);
