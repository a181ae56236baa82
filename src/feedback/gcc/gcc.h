/* SPDX-License-Identifier: MIT
 * The profile that GCC reads with -fauto-profile (gcc/auto-profile.cc). A release accepts one
 * version of the file, and has rules of its own for names and places. */
#pragma once

#include "base/output.h"
#include "counts/executed.h"
#include "counts/sites.h"
#include "feedback/feedback.h"
#include "symbolize/names/demangle.h"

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

/* Chooses the release to write a profile for. `named` is a version or a compiler's command. If it
 * is NULL, the release is the one that compiled the hottest code. */
bool gcc_choose_release(const char *named, const struct counts *counts, struct sites *sites,
                        unsigned *release, whet_error *err);

/* The release that compiled the code at an address; 0 if the binary does not say. */
bool gcc_release_at(struct sites *sites, uint64_t address, unsigned *release, whet_error *err);

/* A profile for one release of GCC. Before gcc_build(), set `release` and zero the rest. */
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

void gcc_profile_free(struct gcc_profile *profile);

/* What follows is shared by this folder's files. */

/* The name by which that release of GCC looks a symbol up in the profile: "f" for "f.isra.0". */
whet_bytes gcc_original_name(unsigned release, whet_bytes name);

/* DWARF names an inlined constructor or destructor by GCC's "unified" variant, C4 or D4, but calls
 * go to the base variant, C2 or D2. Returns that variant, in `copy`, or else `name`. */
whet_bytes gcc_base_variant_name(whet_bytes name, char copy[static DEMANGLE_MAX_INPUT + 1]);

/* The same, for a name in `f`. */
bool gcc_base_variant(struct feedback *f, uint32_t name, uint32_t *base, whet_error *err);

/* The outermost scope of a function's instructions, or NULL. */
const struct site_scope *gcc_own_scope(const struct sites *sites,
                                       const struct code_function *function);

/* gcc_original_name() of a function's symbol. Among aliases, it prefers the one in DWARF. */
whet_bytes gcc_function_name(unsigned release, const struct sites *sites,
                             const struct code_function *function);

/* Adds each function that ran and has source lines to the profile, and points `bodies[number]` at
 * its body. Clones share one. Of namesakes that GCC confuses, only the hottest gets a body. */
bool gcc_add_functions(struct gcc_profile *profile, struct sites *sites,
                       const struct executed *executed, struct feedback_body **bodies,
                       whet_error *err);

/* Gives inlined functions top-level profiles. GCC up to 15 finds no counts for a call that it has
 * not yet inlined when it reads the profile, as happens across files with -flto.
 * 1. Adds each inlined constructor or destructor to the profile of its base variant.
 * 2. Makes a profile for each inlined function that has a hot loop and no profile yet.
 * 3. Raises the count of the calling line to the entry count that step 2 used. */
bool gcc_outline(struct feedback *f, whet_error *err);
