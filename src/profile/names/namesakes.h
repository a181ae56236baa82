/* SPDX-License-Identifier: MIT
 * Namesakes are different functions with the same short name. Each gets the first suffixes that
 * tell it apart: "encode(int)", "flush [log.c]", "flush [util.c#2]" or "work@libzip.so".
 *
 * A suffix is needed where one build has two functions that differ in it. Builds are never compared
 * with each other, since lines, folders, hashes and even parameters change between builds. But a
 * suffix that one build needs is given in all, so that the builds' names agree. */
#pragma once

#include "profile/names/match_modules.h"
#include "profile/names/name_text.h"
#include "profile/profile.h"

/* A function of one profile, in one build. */
struct namesake {
    struct name_text name;      /* At first, it has only the suffixes that the input spelled out. */
    whet_bytes arguments, file; /* From struct function_identity, like `serial` and `flags`. */
    whet_bytes source;          /* The file of one of the function's lines. */
    const struct module_build *build;
    uint32_t start_line; /* 0 if unknown. */
    uint32_t serial, flags;
    uint8_t side; /* Which profile of a comparison has the function: 0 or 1. */
    bool is_sampled;
    bool is_called; /* The function has a frame that is not inlined. */
};

/* Functions whose names are the same so far. */
struct group {
    struct namesake **items;
    size_t count;
};

/* Sets the suffixes of the names, and reorders the group. New text is kept in `arena`. */
bool namesakes_tell_apart(struct group all, struct arena *arena, whet_error *err);

/* The rest of this header is for namesakes.c and suffix_by_*.c. */

void group_add_arguments(struct group group);
bool group_add_files_and_serials(struct group module, struct arena *arena, whet_error *err);
void group_add_modules(struct group group);

/* Keys to sort by, which can be combined. The lowest bit is compared first. */
enum {
    BY_MODULE = 1 << 0,
    BY_BUILD = 1 << 1,
    /* By side, for functions that were not read from a binary. Their files are those of sampled
     * lines, and so cannot be compared with another input's. */
    BY_ORIGIN = 1 << 2,
    BY_BASENAME = 1 << 3,
    BY_SERIAL = 1 << 4,
    BY_START_LINE = 1 << 5,
    BY_SHOWN_ARGUMENTS = 1 << 6, /* The "shown" keys are the name's suffixes. */
    BY_SHOWN_FILE = 1 << 7,
    BY_SHOWN_SERIAL = 1 << 8,
};

void group_sort(struct group group, unsigned keys);

/* Takes the first function, and those that equal it by `keys`, off the front of the sorted group
 * `rest` and into `out`. False if `rest` is empty. */
bool group_take(struct group *rest, unsigned keys, struct group *out);

bool group_has_suffix(struct group group, enum name_suffix suffix);
void group_clear(struct group group, enum name_suffix suffix);

/* Clears the suffix if all of one profile's functions have it and the other profile cannot know it,
 * as perf script text cannot. A diff then compares the bare name with the functions' sum. */
void group_reconcile_sides(struct group group, enum name_suffix suffix);

static inline bool namesake_has_hash(const struct namesake *n)
{
    return n->flags & FUNCTION_SERIAL_IS_HASH;
}
