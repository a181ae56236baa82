/* SPDX-License-Identifier: MIT
 * Changes the stacks and labels of chosen samples. The new ones are added to `profile`, which must
 * be the selection's. Afterwards several samples may have the same stack and labels. */
#pragma once

#include "profile/select.h"

struct reshaping {
    /* Each blocked sample gets the stack and the thread of whoever ended its wait, and the other
     * samples are left out. The profile must have been loaded with wakers. */
    bool shows_wakers;
    /* The frames of matching functions are taken out, so that their callers get their self weight.
     * A stack that would be empty keeps its outermost frame. */
    const struct patterns *hide;
    /* Unless it is 0, a bit for each `enum language` to keep. The code of the others is taken out
     * likewise. */
    unsigned languages;
};

bool selection_reshape(struct selection *selection, struct profile *profile,
                       const struct reshaping *how, whet_error *err);

/* Gives each blocked sample the label `key`, with the function in which the program waits, or
 * in which it wakes. */
bool selection_label_waits(struct selection *selection, struct profile *profile, const char *key,
                           whet_error *err);

/* Splits the samples into slices of time, and gives each the label `key`, with its start in
 * nanoseconds. A `slice` of 0 means a round length that gives a few dozen. The profile must
 * have been loaded with times. */
bool selection_label_times(struct selection *selection, struct profile *profile, const char *key,
                           uint64_t slice, whet_error *err);
