/* SPDX-License-Identifier: MIT
 * Reads one recording into counts. */
#pragma once

#include "counts/import/branches.h"
#include "counts/import/load.h"

/* A counter for each event, by the event's number in a recording. The counters are reused for the
 * next recording, so each branch is checked against the code once. Zeroed, there are none. */
typedef VEC(struct branch_counter) branch_counters;

/* Adds the recording to `by_event`. `why_unused` is always filled, with the likeliest reason why no
 * sample would have been usable; the message lacks the input's name. */
bool counts_import(struct input *in, bool is_text, struct counts_load *load,
                   branch_counters *counters, struct counts_by_event *by_event,
                   whet_error *why_unused, whet_error *err);

/* Suits CLEANUP(). */
void branch_counters_free(branch_counters *counters);
