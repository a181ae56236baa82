/* SPDX-License-Identifier: MIT
 * Turns the symbolizer's answers for one module into a profile's frames and functions.
 *
 * Two static functions called flush, in log.c and net.c, must not share a row of a report. So each
 * function gets a struct function_identity, with its file, arguments and so on, from which naming.h
 * later makes "flush [log.c]". Functions of the same name that have no samples are listed too, so
 * that a name does not depend on what a recording happened to hit. */
#pragma once

#include "profile/profile.h"
#include "symbolize/module.h"

/* A module's functions and frames, whose text is in its own `strings`. Zeroed, it is empty. */
struct identified {
    struct strings strings;
    VEC(struct profile_function) functions;
    size_t sampled_count;             /* The functions after these have no samples. */
    VEC(struct profile_frame) frames; /* The frames of each address in turn, innermost first. */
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
