/* SPDX-License-Identifier: MIT
 * The targets of branches that a search through a function's code has reached. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    MAX_TARGETS = 256,
};

struct targets {
    unsigned count;
    uint64_t addresses[MAX_TARGETS];
};

/* False if the search has already reached `target`, or can remember no more. */
static inline bool targets_visit(struct targets *targets, uint64_t target)
{
    for (unsigned i = 0; i < targets->count; i++)
        if (targets->addresses[i] == target)
            return false;
    if (targets->count == MAX_TARGETS)
        return false;
    targets->addresses[targets->count++] = target;
    return true;
}
