/* SPDX-License-Identifier: MIT
 * Reads the profiles that a user names, telling their formats by content. */
#pragma once

#include "elf/locate.h"
#include "profile/profile.h"

struct load_options {
    struct elf_search search;
    bool inline_frames, stitch;
    unsigned workers; /* 0 for one a processor. */
    const whet_warnings *warnings;
};

/* Merges the inputs into `profile` and names its addresses. "-" is standard input. Events that
 * differ in name or unit stay apart. */
bool profile_load(struct profile *profile, char *const *paths, size_t count,
                  const struct load_options *options, whet_error *err);

/* Its last step, for a profile that was imported in another way. */
bool profile_load_names(struct profile *profile, const struct load_options *options,
                        whet_error *err);
