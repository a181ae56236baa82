/* SPDX-License-Identifier: MIT
 * The build's products: the compiled files that the baseline build wrote. They are all that whet
 * changes in the user's tree. A file that only looks like one, such as a vendored object, is never
 * written by that build, and so is left alone.
 *
 * A product is "flagged" once a build with whet's flags has written it. It is then dated 1970, so
 * that the user's next build makes it again even if nothing else is done. Tidying up replaces it by
 * a copy of the baseline's.
 *
 * The state is in memory that forked processes share, and each change is noted before it is made.
 * So one process can tidy up after another that was killed at any moment. */
#pragma once

#include <limits.h>
#include <stdatomic.h>

#include "pgo/files/tree.h"

enum {
    PRODUCTS_MAX = 500000,
    PRODUCTS_MAX_PATH_BYTES = 96 << 20,
};

#define PRODUCTS_COPIES "copies" /* A folder in the steps' folder. */

/* Older than any source. Make takes 0 for no time at all. */
#define PRODUCTS_OLD_TIME ((struct timespec){.tv_sec = 1})

/* A compiled file, which is a product if `was_made`. */
struct product {
    const char *path; /* A real one. */
    enum tree_kind kind;
    struct stat about;    /* Of the baseline's file, or until that is built of the earlier one. */
    struct timespec time; /* As the latest build left it. */
    bool was_made;
    bool is_aged;         /* The baseline build needs no other request to remake it. */
    atomic_bool is_saved; /* Its copy is in the steps' folder. */
    atomic_bool is_flagged;
    atomic_bool is_swapped; /* Builds of it take turns at its path, for the comparison. */
};

enum products_phase {
    PRODUCTS_IDLE,
    PRODUCTS_IN_BASELINE_BUILD,
    PRODUCTS_IN_FLAGGED_BUILD,
};

struct products {
    const char *folder;   /* The steps'. */
    char named[PATH_MAX]; /* The binary's path as the user gave it, or empty. */
    struct tree_places elsewhere;
    struct product *binary;
    /* Flagged files keep their times until the end, for commands that run the program through make.
     */
    bool stays_fresh;
    bool has_linked;
    atomic_bool has_gain; /* The swapped files and the debug info are to stay. */

    /* Private. */
    _Atomic enum products_phase phase;
    atomic_bool has_other_outputs; /* Flagged builds wrote files that are not compiled ones too. */
    atomic_bool is_tidy;
    atomic_size_t count;
    size_t earlier_count, path_bytes, stamp_count;
    struct product items[PRODUCTS_MAX]; /* Those from before the baseline come first, by path. */
    uint64_t stamps[TREE_MAX_FILES];    /* Sorted hashes of each file's state before a build. */
    char paths[PRODUCTS_MAX_PATH_BYTES];
};

/* `folder` is borrowed. */
struct products *products_open(const char *folder, whet_error *err);
void products_close(struct products *products);

/* Visits the files of the user's tree. */
bool products_walk(struct products *products, tree_visitor *visit, void *context, whet_error *err);

/* Lists the compiled files that are there already. `binary` is NULL if it is not yet known. */
bool products_before_baseline(struct products *products, const char *binary, whet_error *err);

/* Returns the one of those with this real path, or NULL. */
struct product *products_find_earlier(struct products *products, const char *path);

/* Dates an earlier file 1970, until the end of the baseline build. */
void products_age_earlier(struct product *product);

/* Sets `has_linked` if the baseline build has so far written any program or library. */
bool products_check_linked(struct products *products, whet_error *err);

bool products_after_baseline(struct products *products, whet_error *err);

/* Copies the baseline's products and binary, whose path is a real one. */
bool products_save(struct products *products, const char *binary, whet_error *err);

/* The first makes a build system remake every product. */
bool products_before_flagged_build(struct products *products, whet_error *err);
bool products_after_flagged_build(struct products *products, whet_error *err);

struct product_copy {
    char path[PATH_MAX];
};

/* Where the copy of one build of a product is kept: "baseline", or another name. */
struct product_copy products_copy_path(const struct products *products,
                                       const struct product *product, const char *build);

/* Puts back the baseline's programs, apart from those that are swapped. */
bool products_restore_programs(struct products *products, whet_error *err);

/* Dates what a build with flags has written so far 1970. The build may still be running. */
void products_age_flagged(struct products *products);

/* Leaves the tree as it should be at the end. No command may still be running. It does all that it
 * can, reports the last failure, and does nothing when it is called again. */
bool products_tidy(struct products *products, whet_error *err);
