/* SPDX-License-Identifier: MIT
 * Turns what one module says of its addresses into a profile's functions, each with what would tell
 * it from others of its name. It also finds those others where no sample is in them, so that a name
 * does not depend on what a recording happened to hit. */
#pragma once

#include "profile/profile.h"
#include "symbolize/module.h"

/* Zeroed, it is empty. Its functions refer to its own strings. */
struct identified {
    struct strings strings;
    VEC(struct profile_function) functions;
    size_t sampled_count;             /* The functions after these have no samples. */
    VEC(struct profile_frame) frames; /* Those of each address in turn, innermost first. */
    VEC(struct identified_address) addresses;
};

struct identified_address {
    uint32_t frame_count;
    bool is_unnamed;
};

/* Code without a name is called `unnamed`. Without `inline_frames`, an address gets only the
 * function that was really called. `out` is to be freed also after a failure. */
bool identify_functions(struct identified *out, const struct module_lookup *lookup,
                        const char *unnamed, bool inline_frames, whet_error *err);

void identified_free(struct identified *identified);
