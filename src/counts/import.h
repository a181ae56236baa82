/* SPDX-License-Identifier: MIT
 * Reads one recording into counts. */
#pragma once

#include "counts/branches.h"
#include "counts/load.h"

/* `why_unused` gets the likeliest cause, without the input's name, in case no sample was of use. */
bool counts_import(struct input *in, bool is_text, struct counts_load *load,
                   struct branch_counter *counter, whet_error *why_unused, whet_error *err);
