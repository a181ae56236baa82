/* SPDX-License-Identifier: MIT
 * The profile that GCC reads with -fauto-profile (gcc/auto-profile.cc). A release accepts one
 * version of the file, and has rules of its own for names and places. */
#pragma once

#include "base/output.h"
#include "counts/counts.h"
#include "counts/sites.h"
#include "feedback/feedback.h"

/* Major versions of GCC. */
enum {
    GCC_OLDEST = 5,
    GCC_WITH_VERSION_2 = 12,
    GCC_WITH_DISCRIMINATORS = 13,
    GCC_SAFE_FROM_ZERO = 13,
    GCC_WITH_VERSION_3 = 16,
    GCC_WITH_COPY_IDS = 16,
    GCC_TAKING_ABSENT_FOR_COLD = 16,
    GCC_NEWEST = 16, /* The newest whose rules are known. */
};

/* The release to write a profile for. `named` is a version or a compiler's command. If it is NULL,
 * the release is the one that compiled the hottest code. */
bool gcc_choose_release(const char *named, const struct counts *counts, struct sites *sites,
                        unsigned *release, whet_error *err);

/* The release that compiled the code at an address; 0 if the binary does not say. */
bool gcc_release_at(struct sites *sites, uint64_t address, unsigned *release, whet_error *err);

/* Fill `release` and zero the rest. */
struct gcc_profile {
    unsigned release;
    struct feedback feedback;
    /* For each name, the id in `files` of its top-level function's source file, or 0. Names past
     * the end have no file. */
    VEC(uint32_t) file_of;
    struct strings files;
};

/* The counts must have ranges and no contexts. Fails if no range is in code with debug info. */
bool gcc_build(struct gcc_profile *profile, const struct counts *counts, struct sites *sites,
               whet_error *err);

bool gcc_write(const struct gcc_profile *profile, struct output *out, whet_error *err);

/* Suits CLEANUP(). */
void gcc_profile_free(struct gcc_profile *profile);
