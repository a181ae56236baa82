/* SPDX-License-Identifier: MIT
 * What changed between two profiles. Functions are matched by name alone, since two builds differ
 * in their paths and in what they inline. */
#pragma once

#include "formats/load.h"
#include "profile/reshape.h"
#include "view/diff/noise.h"
#include "view/flame/flame.h"
#include "view/quantity.h"

enum {
    BEFORE,
    AFTER,
    SIDES,
};

enum diff_source {
    DIFF_TWO_FILES,
    DIFF_TWO_COLUMNS, /* Folded stacks with two weights on each line. */
    DIFF_MARKED_BASE, /* The result of `pprof -diff_base`. */
    DIFF_ONE_PROFILE, /* There is nothing to compare. */
};

/* The two profiles to compare. Zeroed at first, and to be freed also after a failure. */
struct diff_sides {
    enum diff_source source;
    char *const *paths;
    struct profile *profiles[SIDES]; /* The second is NULL if one file holds both sides. */
    struct selection selections[SIDES];
};

/* `count` is 1 or 2, and each path has its own options. `paths` is borrowed. */
bool diff_sides_load(struct diff_sides *sides, char *const *paths, size_t count,
                     const struct load_options *options, whet_error *err);

/* Fills `selections`, with the same weight form. One side may be left empty, with a warning. */
bool diff_sides_select(struct diff_sides *sides, const struct filter *filter,
                       const struct reshaping *reshaping, const whet_warnings *warnings,
                       whet_error *err);

void diff_sides_free(struct diff_sides *sides);

/* A comparison of two selections. Set the first three members, zero the rest, call diff_open(). */
struct diff {
    const struct selection *sides; /* BEFORE and AFTER, with the same weight form. */
    bool absolute; /* Weights are compared as they are, and not as shares of their totals. */
    bool lines;    /* Frames are matched by their lines and their files' names too. */
    struct tree trees[SIDES];
    struct noise noise[SIDES];
    bool has_timed_waits[SIDES];
};

bool diff_open(struct diff *diff, enum tree_root root, whet_error *err);
void diff_free(struct diff *diff);

struct change {
    struct amount amounts[SIDES];
    double values[SIDES]; /* Shares or weights. */
    double difference;
    bool is_noise;
};

/* Compares the amounts of one function or stack. */
struct change diff_judge(const struct diff *diff, struct amount before, struct amount after);

/* diff_judge() for the total of a node of the trees. */
struct change diff_judge_node(const struct diff *diff, size_t node);

/* One side's value, as "12.34%" or "12.34 ms"; and the difference, as "+1.20%". */
struct quantity diff_value(const struct diff *diff, const struct change *change, size_t side);
struct quantity diff_difference(const struct diff *diff, const struct change *change);

/* Such as "cpu-clock, 1.20 s in 1,200 samples". */
struct listing diff_describe_side(const struct diff *diff, size_t side);

struct diff_table_options {
    size_t limit; /* Of rows; 0 for all. */
    size_t width; /* Of the terminal; 0 for no limit. */
    bool by_total, json, color;
};

bool diff_write_table(const struct diff *diff, const struct diff_table_options *options,
                      struct output *out, whet_error *err);

/* Describes both sides, as XML text. */
void diff_write_summary(const struct diff *diff, struct output *out);

bool diff_write_flame(const struct diff *diff, const struct flame_options *options,
                      struct output *out, whet_error *err);
