/* SPDX-License-Identifier: MIT
 * A selection's samples one by one, in time order. The profile must have been loaded with times. */
#pragma once

#include "profile/select.h"

struct moment {
    uint64_t time;   /* In nanoseconds from the start of its own input. */
    uint64_t weight; /* In the selection's unit. */
    uint32_t sample; /* The entry of the selection's `samples` that includes it. */
};

struct timeline {
    VEC(struct moment) moments;
    uint64_t duration; /* Each moment ends by then. */
    /* A moment lasts for as many nanoseconds as it weighs. Otherwise it is an instant. */
    bool has_lengths;
};

/* `out` starts zeroed. It stays empty unless every chosen sample has its time. */
bool timeline_make(struct timeline *out, const struct selection *selection, whet_error *err);

/* The same, but its times and `duration` count from 1970, so every input must have its date. */
bool timeline_make_dated(struct timeline *out, const struct selection *selection, whet_error *err);

static inline void timeline_free(struct timeline *timeline)
{
    vec_free(&timeline->moments);
}
