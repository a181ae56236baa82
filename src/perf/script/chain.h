/* SPDX-License-Identifier: MIT
 * Turns the frames of perf script text into a stack of absolute addresses.
 *
 * perf prints a frame as its offset in a file, and a branch or a lone IP as an address. Old
 * versions of it, and other writers, print addresses throughout. */
#pragma once

#include "perf/script/text.h"
#include "stream/space.h"

enum {
    SCRIPT_WITNESSES = 1 << 14,
};

/* Zeroed, it has seen nothing. */
struct script_chain {
    uint64_t guessed; /* Frames that several files could hold, with nothing to tell which. */

    /* Private. */
    VEC(struct stream_frame) frames;
    int64_t evidence;    /* Above 0, the text's frames are offsets; below 0, addresses. */
    uint64_t *witnesses; /* Recent sources and targets of branches, by their low bits. */
};

/* Sets the `ip` and the stack of `out`, whose frames last until the next call. */
bool script_chain_build(struct script_chain *chain, const struct script_sample *sample,
                        const struct stream_space *space, struct stream_sample *out,
                        whet_error *err);

void script_chain_free(struct script_chain *chain);
