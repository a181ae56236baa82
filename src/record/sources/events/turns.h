/* SPDX-License-Identifier: MIT
 * A clock with a fixed period locks onto periodic work, and then sees only one phase of that work.
 * The kernel can vary the period of no inherited event, and changing the period of any event loses
 * the time since its last sample. So each clock is two events with different periods, which take
 * turns of random length. A disabled event keeps the rest of its period: no time is lost, and each
 * turn starts at a random phase of the program's work. */
#pragma once

#include "record/sources/events/attach.h"

/* Zeroed, it is the first clocks' turn. */
struct turns {
    uint64_t shortest; /* In nanoseconds. The caller may set it, to make the turns longer. */
    bool is_second;
    uint64_t end; /* Of the present turn; 0 before the first call. */
};

/* A value for the attachment's `swing`. `chance` is uniform between 0 and 1, here and below. */
double turns_swing(double chance);

/* Ends the turn if it is over. `threads` is how many threads have events of their own. */
void turns_take(struct turns *turns, const struct attachment *attachment, size_t threads,
                double chance);
