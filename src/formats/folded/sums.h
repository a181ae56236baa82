/* SPDX-License-Identifier: MIT
 * The weight of each stack in one file of folded stacks. How many decimals the weights need, and
 * what the file is at all, is known only at its end, so they wait here until then. */
#pragma once

#include "profile/profile.h"
#include "profile/weight.h"

struct folded_sum {
    __int128 digits;
    uint64_t lines;
    uint32_t stack; /* 0 for a sum that is left out. */
};

/* Zeroed but for `first_stack`, it is empty. */
struct folded_sums {
    VEC(struct folded_sum) items; /* In the order of their first lines. */
    unsigned decimals;            /* Of every item. */
    bool overflowed;
    /* Stacks from `first_stack` on have their item's place plus one in `places`. Those that earlier
     * files have made, which may be very many, are in `index`. */
    uint32_t first_stack;
    VEC(uint32_t) places;
    struct table index;
};

/* Of a stack whose locations are names. */
static inline whet_bytes folded_innermost_name(const struct profile *profile, uint32_t stack)
{
    const struct profile_location *location =
        &profile->locations.data[profile->stacks.data[stack].location];
    uint32_t function = profile->frames.data[location->first_frame].function;
    return profile_string(profile, profile->functions.data[function].name);
}

/* Adds `lines` lines of that weight each. */
bool folded_sums_add(struct folded_sums *sums, uint32_t stack, struct exact_number weight,
                     uint64_t lines, whet_error *err);

/* Makes them samples of the event. It keeps as many decimals as its total has room for. */
bool folded_sums_move(const struct folded_sums *sums, struct profile *profile, uint32_t event,
                      whet_error *err);

/* Suits CLEANUP(). */
void folded_sums_free(struct folded_sums *sums);
