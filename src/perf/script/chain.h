/* SPDX-License-Identifier: MIT
 * Turns the frames of perf script text into a call chain of absolute addresses.
 *
 * perf prints a frame as its offset in a file, and a branch or a lone IP as an address. Old
 * versions of it, and other writers, print addresses throughout. */
#pragma once

#include "perf/script/text.h"
#include "stream/tasks.h"

enum {
    SCRIPT_WITNESSES = 1 << 14,
};

/* Zeroed, it has seen nothing. */
struct script_chain {
    script_words words;
    uint64_t guessed; /* Frames that several files could hold, and nothing told which. */

    /* Private. */
    int64_t evidence;    /* For offsets, less that for addresses. */
    uint64_t *witnesses; /* Recent ends of branches, by address. */
};

/* Sets `words` to the sample's chain. */
bool script_chain_build(struct script_chain *chain, const struct script_sample *sample,
                        const struct perf_tasks *tasks, const struct perf_task *process,
                        whet_error *err);

void script_chain_free(struct script_chain *chain);
