/* SPDX-License-Identifier: MIT
 * Tells how much of a saved profile still fits the source. Where the compiler can say which
 * functions it found counts for, that decides. Otherwise the new binaries must have the function.
 */
#pragma once

#include "base/strings.h"
#include "pgo/loop.h"

struct hot_function {
    uint32_t name;
    double weight;
    uint64_t checksum; /* Of its pseudo probes, or 0. */
    /* Static namesakes in files of one name share an entry. It matches only if they all do. */
    size_t namesakes, matches;
};

/* Zeroed, it is empty. */
struct staleness {
    struct strings names;
    VEC(struct hot_function) functions; /* Hottest first. They make up nearly all of the profile. */
    bool asks_compiler;
};

/* Reads the profile, and adds to `flags` what makes the compiler say what it used. */
bool staleness_prepare(struct staleness *staleness, struct loop *loop, enum feedback_source source,
                       const char *profile, struct build_flags *flags, whet_error *err);

/* Sets the result's `fit`, after the build. */
bool staleness_judge(struct staleness *staleness, struct loop *loop, whet_error *err);

void staleness_free(struct staleness *staleness);
