/* SPDX-License-Identifier: MIT
 * The counts model: what ran in one binary and how often, by its own addresses and by calling
 * context. Counts add up exactly, in any order. */
#pragma once

#include "base/strings.h"

enum {
    COUNTS_NOTABLE_PERCENT = 5, /* Leaving out this share of what ran is worth a warning. */
    COUNTS_OUTSIDE = 1, /* Stands for any address in other code, as it does for llvm-profgen. */
    COUNTS_ROOT = 0,    /* The context without callers. */
};

struct counts_entry {
    uint64_t from, to;
    uint64_t count;
    uint64_t mispredicted; /* How much of a branch's count was mispredicted. */
    uint32_t context;
};

struct counts_table {
    VEC(struct counts_entry) entries;
    struct table index;
};

/* A place in a function as one number, such as the `site` of a frame or of a line of feedback.
 * Places order by line offset, then by discriminator. */
static inline uint64_t place_join(uint32_t line_offset, uint32_t discriminator)
{
    return (uint64_t)line_offset << 32 | discriminator;
}

static inline uint32_t place_line(uint64_t site)
{
    return (uint32_t)(site >> 32);
}

static inline uint32_t place_discriminator(uint64_t site)
{
    return (uint32_t)site;
}

/* Values of a frame's `name` that are not names. */
#define COUNTS_SAMPLED_CALL UINT32_MAX        /* A call's address, as it was sampled. */
#define COUNTS_RESOLVED_CALL (UINT32_MAX - 1) /* An address, in a context that is resolved. */

/* A frame is either the address of a call, or a function's name with the place of its call as
 * place_join() gives it. A context of named frames ends in the function that ran. */
struct counts_frame {
    uint64_t site;
    uint32_t name; /* In `names`. */
    uint32_t caller;
};

/* What ran in one binary, and how often. Zeroed, it is empty. */
struct counts {
    /* Stretches of code that ran without a taken branch. `from` and `to` are both included. */
    struct counts_table ranges;
    /* Taken branches. The source is an instruction or COUNTS_OUTSIDE, and the target may also be in
     * the PLT. At least one end is in a function. */
    struct counts_table branches;
    /* Samples without branches. `from` and `to` are both the sampled instruction. */
    struct counts_table samples;
    VEC(struct counts_frame) frames; /* Context N is frame N - 1, under its callers. */
    struct strings names;
    struct table frame_index; /* Private. */
};

/* Finds the entry with these addresses and this context, or adds it with count 0. The pointer lasts
 * until the next entry is added. NULL on failure. */
struct counts_entry *counts_find(struct counts_table *table, uint32_t context, uint64_t from,
                                 uint64_t to, whet_error *err);

/* Adds the entry's counts to those in the table. Sums saturate. */
bool counts_add(struct counts_table *table, struct counts_entry entry, whet_error *err);

/* Orders the entries by context and then by address. Nothing may be added afterwards. */
void counts_sort(struct counts_table *table);

struct counts_run {
    const struct counts_entry *entries;
    size_t count;
};

static inline struct counts_run counts_run_of(const struct counts_table *table)
{
    return (struct counts_run){.entries = table->entries.data, .count = table->entries.count};
}

/* Takes the entries of one context off the front of a sorted run. */
static inline struct counts_run counts_take_run(struct counts_run *rest, uint32_t context)
{
    struct counts_run run = {.entries = rest->entries, .count = 0};
    for (; rest->count && rest->entries->context == context; rest->entries++, rest->count--)
        run.count++;
    return run;
}

/* Finds or adds the context that consists of `frame` under `frame.caller`. */
bool counts_enter(struct counts *counts, struct counts_frame frame, uint32_t *context,
                  whet_error *err);

/* As counts_enter(), but only finds: COUNTS_ROOT if there is no such context. */
uint32_t counts_find_context(const struct counts *counts, struct counts_frame frame);

static inline struct counts_frame counts_frame_of(const struct counts *counts, uint32_t context)
{
    return counts->frames.data[context - 1];
}

static inline bool counts_is_named(struct counts_frame frame)
{
    return frame.name < COUNTS_RESOLVED_CALL;
}

typedef VEC(struct counts_frame) counts_path;

/* Replaces the contents of `path` with a context's frames, outermost first. */
bool counts_list_frames(const struct counts *counts, uint32_t context, counts_path *path,
                        whet_error *err);

/* Adds `from` to `to`, and leaves `from` zeroed. Neither may have been sorted. */
bool counts_move(struct counts *to, struct counts *from, whet_error *err);

void counts_table_free(struct counts_table *table);

/* Leaves the counts zeroed. */
void counts_free(struct counts *counts);
