/* SPDX-License-Identifier: MIT
 * What the baseline prints, to tell whether another build computes the same. Lines whose numbers
 * vary between the baseline's own runs, such as timings, do not count. */
#pragma once

#include "base/memory.h"

/* Zeroed, it has seen no run. */
struct printed {
    bool has_run;
    bool is_unstable; /* More than numbers varies, so there is nothing to compare with. */
    byte_buffer start;
    uint64_t rest; /* A hash of what follows the start. */
    bool does_rest_vary;
    VEC(bool) varies; /* For each line of the start. */
};

/* Adds a run of the baseline, whose output is in the file. */
bool printed_learn(struct printed *printed, const char *path, whet_error *err);

/* Sets `*is_same`. If that is false, `err` quotes the first difference. */
bool printed_compare(const struct printed *printed, const char *path, bool *is_same,
                     whet_error *err);

void printed_free(struct printed *printed);
