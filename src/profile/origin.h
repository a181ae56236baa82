/* SPDX-License-Identifier: MIT
 * Where a profile came from: what its inputs say about themselves, taken together. */
#pragma once

#include "profile/profile.h"

struct origin_text {
    whet_bytes first; /* Of the inputs that have one; empty if none has. */
    bool differs;     /* Another input has another. */
};

struct origin_time {
    uint64_t nanoseconds; /* The sum over the inputs that tell. */
    size_t inputs;        /* How many tell. */
};

struct origin {
    size_t inputs;
    struct origin_text command, host;
    struct origin_time duration, cpu_time;
    /* Each of these holds for at least one input. */
    bool is_unfinished, omits_kernel;
    bool sums_samples; /* Its CPU time was not counted, and is the sum of its samples. */
};

/* The result borrows from the profile. */
struct origin profile_origin(const struct profile *profile);
