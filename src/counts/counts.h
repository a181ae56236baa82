/* SPDX-License-Identifier: MIT
 * The counts model: what ran in one binary and how often, by its own addresses and by calling
 * context. Counts add up exactly, in any order. */
#pragma once

#include "base/strings.h"

enum {
    COUNTS_NOTABLE_PERCENT = 5, /* Of what ran. Leaving out this much is worth a warning. */
    COUNTS_OUTSIDE = 1, /* Stands for any address in other code, as it does for llvm-profgen. */
    COUNTS_ROOT = 0,    /* The context without callers. */
};

struct counts_entry {
    uint64_t from, to;
    uint64_t count;
    uint64_t mispredicted; /* Of a branch's count. */
    uint32_t context;
};

struct counts_table {
    VEC(struct counts_entry) entries;
    struct table index;
};

/* Values of a frame's `name` that are not names. */
#define COUNTS_SAMPLED_CALL UINT32_MAX        /* An address, as a sample had it. */
#define COUNTS_RESOLVED_CALL (UINT32_MAX - 1) /* The same once recursion is compressed. */

/* A frame is a call's address, or else a function and the line and discriminator of its call, as
 * counts_place() joins them. A context of named frames ends in the function that ran. */
struct counts_frame {
    uint64_t site;
    uint32_t name; /* In `names`. */
    uint32_t caller;
};

static inline uint64_t counts_place(uint32_t line_offset, uint32_t discriminator)
{
    return (uint64_t)line_offset << 32 | discriminator;
}

/* Zeroed, it is empty. */
struct counts {
    /* From one instruction to another, both included, that ran without a taken branch. */
    struct counts_table ranges;
    /* Taken branches. The source is an instruction or COUNTS_OUTSIDE. The target may also be in the
     * PLT, and one of the two is in a function. */
    struct counts_table branches;
    /* Samples without branches, each at an instruction, with `from` and `to` alike. */
    struct counts_table samples;
    VEC(struct counts_frame) frames; /* Context N is frame N - 1, under its callers. */
    struct strings names;
    struct table frame_index; /* Private. */
};

/* The entry with these addresses and context, which is added if need be. It stays in place until
 * another is. NULL on failure. */
struct counts_entry *counts_find(struct counts_table *table, uint32_t context, uint64_t from,
                                 uint64_t to, whet_error *err);

/* Sums saturate. */
bool counts_add(struct counts_table *table, struct counts_entry entry, whet_error *err);

/* Orders the entries by context and then by address. Nothing may be added afterwards. */
void counts_sort(struct counts_table *table);

struct counts_run {
    const struct counts_entry *entries;
    size_t count;
};

static inline struct counts_run counts_run_of(const struct counts_table *table)
{
    return (struct counts_run){table->entries.data, table->entries.count};
}

/* Takes the entries of one context off the front of sorted ones. */
static inline struct counts_run counts_take_run(struct counts_run *rest, uint32_t context)
{
    struct counts_run run = {rest->entries, 0};
    for (; rest->count && rest->entries->context == context; rest->entries++, rest->count--)
        run.count++;
    return run;
}

/* The context that `frame` makes under its caller. */
bool counts_enter(struct counts *counts, struct counts_frame frame, uint32_t *context,
                  whet_error *err);

/* The same without adding it: COUNTS_ROOT if there is none. */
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

/* Adds `from` to `to`, and leaves it zeroed. Neither may have been sorted. */
bool counts_move(struct counts *to, struct counts *from, whet_error *err);

void counts_table_free(struct counts_table *table);

/* Leaves it zeroed. Suits CLEANUP(). */
void counts_free(struct counts *counts);
