/* SPDX-License-Identifier: MIT
 * Finds the source file that a frame names, and judges whether it is the one that was compiled. */
#pragma once

#include "profile/profile.h"
#include "symbolize/symbolizer.h"

enum {
    SOURCE_MAX_SIZE = 256 << 20,
};

/* From the worst to the best. */
enum source_fit {
    SOURCE_MISSING,
    SOURCE_DIFFERENT,
    SOURCE_NEWER, /* Than the binary, which has no checksum of it. */
    SOURCE_UNCHECKED,
    SOURCE_SAME,
};

/* As JSON spells them. */
extern const char *const source_fit_names[];

struct source_search {
    const struct profile *profile; /* It must have kept its binaries. */
    const struct elf_search *binaries;
    char *const *folders; /* Searched first, for ever shorter ends of the path. */
    size_t folder_count;
};

/* What the profile says of a file. */
struct source_wanted {
    whet_bytes path;
    const struct profile_location *location; /* Any one with a frame in the file. */
    uint32_t last_line;                      /* The highest that has samples. */
    whet_bytes function;                     /* Optional: the name of one, and where it starts. */
    uint32_t start_line;
};

/* Zeroed, it is missing. */
struct source {
    enum source_fit fit;
    const char *doubt; /* Why it may be another file; NULL if nothing suggests that. */
    char *path;        /* Where it was found. */

    /* Private. */
    whet_bytes text;
    VEC(uint32_t) starts;
};

/* Gives the candidate that fits best. `out` starts zeroed; free it even after a failure. */
bool source_find(const struct source_search *search, const struct source_wanted *wanted,
                 struct source *out, whet_error *err);

static inline uint32_t source_line_count(const struct source *source)
{
    return (uint32_t)source->starts.count;
}

/* Without its ending. Lines count from 1, and any that the file lacks is empty. */
whet_bytes source_line(const struct source *source, uint32_t line);

void source_free(struct source *source);
