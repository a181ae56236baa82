/* SPDX-License-Identifier: MIT
 * Sums the weights of each stack in one file of folded stacks. The sums stay out of the profile
 * until the file ends: only then are their decimals known, and that the file is folded stacks. */
#pragma once

#include "formats/folded/folded.h"

struct folded_sum {
    __int128 digits;
    uint64_t lines;
    uint32_t stack; /* 0 for a sum that is left out. */
};

/* The sum of the weights of each stack. Set `first_stack` and zero the rest. */
struct folded_sums {
    VEC(struct folded_sum) items; /* In the order of their first lines. */
    unsigned decimals;            /* Of every item. */
    bool overflowed;
    /* For a stack from `first_stack` on, `places` has the index of its item plus one. Earlier files
     * may have made very many stacks, so those are found through the hash table `index`. */
    uint32_t first_stack;
    VEC(uint32_t) places;
    struct table index;
};

/* The stack's locations must come from profile_intern_name(). */
static inline whet_bytes folded_innermost_name(const struct profile *profile, uint32_t stack)
{
    const struct profile_location *location =
        &profile->locations.data[profile->stacks.data[stack].location];
    uint32_t function = profile->frames.data[location->first_frame].function;
    return profile_string(profile, profile->functions.data[function].name);
}

/* Adds `lines` lines, each with this weight. */
bool folded_sums_add(struct folded_sums *sums, uint32_t stack, struct exact_number weight,
                     uint64_t lines, whet_error *err);

/* For each of the profile's stacks, whether it is the start of a longer one among the sums; for
 * free(). NULL on failure. */
bool *folded_sums_find_callers(const struct folded_sums *sums, const struct profile *profile,
                               whet_error *err);

/* Adds the sums to the profile as samples of the event, with as many decimals as the total fits. */
bool folded_sums_move(const struct folded_sums *sums, struct profile *profile, uint32_t event,
                      whet_error *err);

/* Sets `*has_columns` if the lines have two weights, the first of which was read as the end of the
 * innermost name. If so, `before` and `after`, which start empty, get the two weights, and
 * `*short_lines` counts the lines that were left out for having only one weight. */
bool folded_split_columns(struct profile *profile, const struct folded_sums *lines,
                          struct folded_sums *before, struct folded_sums *after,
                          uint64_t *short_lines, bool *has_columns, whet_error *err);

void folded_sums_free(struct folded_sums *sums);
