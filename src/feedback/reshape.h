/* SPDX-License-Identifier: MIT
 * Changes to a whole profile's shape, with the results of LLVM's SampleContextTrimmer and
 * ProfileConverter. Replaced functions stay in the profile, marked as removed. */
#pragma once

#include "feedback/feedback.h"

struct trim_options {
    uint64_t cold_below; /* A context is cold if its total is below this. */
    bool merge;          /* Sums cold contexts by their last `depth` frames, which is at least 1. */
    uint64_t depth;
    bool trim;      /* Drops cold contexts, or with `merge` those sums that are still cold. */
    bool base_only; /* Without `merge`, drops only cold base profiles. */
};

bool feedback_trim_contexts(struct feedback *f, const struct trim_options *options,
                            whet_error *err);

/* Turns a context-sensitive profile into an ordinary one. A context whose caller has a profile is
 * inlined into the caller; any other is added to its function's top-level profile. With
 * `duplicate`, inlined contexts are added there too. */
bool feedback_nest(struct feedback *f, bool duplicate, whet_error *err);

/* Leaves one body for each function. Contexts are summed; in an ordinary profile, inlined bodies
 * become calls. */
bool feedback_flatten(struct feedback *f, whet_error *err);

/* Adds each context in `from` to its function in `into`, which is `from` or shares its names. */
bool feedback_sum_contexts(struct feedback *into, const struct feedback *from, whet_error *err);
