/* SPDX-License-Identifier: MIT
 * Reads the profiles that a user names, telling their formats by content. */
#pragma once

#include "base/input.h"
#include "elf/search/locate.h"
#include "profile/profile.h"

struct load_moment {
    int64_t nanoseconds;
    bool is_given, is_relative; /* Relative to the recording's start, rather than to 1970. */
};

struct load_options {
    struct elf_search search;
    bool inline_frames, stitch;
    bool no_runtimes; /* Show the native frames for which a runtime's own would stand in. */
    unsigned workers; /* 0 means one for each processor. */
    const whet_warnings *warnings;
    const char *event; /* The event to be shown, or NULL. Other events may just be counted. */
    bool keeps_times;  /* Readers of formats that have times also fill the profile's `times`. */
    /* These four are an error unless the format has the matching FORMAT_READS_* trait. */
    struct load_moment since, until;
    bool classes; /* Each stack ends with the class that was allocated or locked. */
    bool wakers;  /* Each blocked sample gets the label PROFILE_WAKER_KEY. */
};

/* Merges the inputs into `profile` and names its addresses. "-" is standard input. Events that
 * differ in name or unit stay apart. */
bool profile_load(struct profile *profile, char *const *paths, size_t count,
                  const struct load_options *options, whet_error *err);

/* Loads two inputs that are to be compared, each into its own profile. A function gets the same
 * name in both. */
bool profile_load_pair(struct profile *const profiles[2], char *const paths[2],
                       const struct load_options options[2], whet_error *err);

/* Symbolizes and names a profile that the caller read itself. Call profile_join_parts() next. */
bool profile_load_names(struct profile *profile, const struct load_options *options,
                        whet_error *err);
