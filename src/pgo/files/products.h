/* SPDX-License-Identifier: MIT
 * The build's products: the compiled files that the baseline build wrote. They are all that whet
 * changes in the user's tree. A file that only looks like a product, such as a vendored object, is
 * never written by the baseline build, and so is left alone.
 *
 * A product is "flagged" once a build with whet's flags has written it. It is then backdated to
 * 1970, so that the user's next build remakes it even if whet does nothing more. Cleaning up
 * replaces it by a copy of the baseline's.
 *
 * The state is in memory that forked processes share, and each change to a file is noted before it
 * is made. So one process can clean up after another that was killed at any moment. */
#pragma once

#include <stdatomic.h>

#include "pgo/files/tree.h"

enum {
    PRODUCTS_MAX = 500000,
    PRODUCTS_MAX_PATH_BYTES = 96 << 20,
};

#define PRODUCTS_COPIES "copies" /* A folder in the work folder. */

/* The time of a backdated file, older than any source. Make takes 0 for no time at all. */
#define PRODUCTS_OLD_TIME ((struct timespec){.tv_sec = 1})

/* A compiled file, which is a product if `was_made`. */
struct product {
    const char *path; /* A real path. */
    enum tree_kind kind;
    struct stat about;    /* Of the baseline's file; until that is built, of the existing file. */
    struct timespec time; /* The modification time that the latest build left. */
    bool was_made;        /* By the baseline build. */
    bool has_source;      /* The tree has a source of its name, apart from the suffix. */
    bool is_forced;       /* The baseline build is already sure to remake it. */
    bool was_run;         /* Training, or production, ran it or loaded it. */
    int watch;            /* Its number in pgo/files/openings.h. */
    atomic_bool is_saved; /* The work folder has a copy of the baseline's file. */
    atomic_bool is_flagged;
    atomic_bool is_swapped; /* While builds are compared, each one's copy is put at `path`. */
};

enum products_phase {
    PRODUCTS_IDLE,
    PRODUCTS_IN_BASELINE_BUILD,
    PRODUCTS_IN_FLAGGED_BUILD,
};

struct products {
    const char *folder; /* The work folder. */
    struct user_tree tree;
    struct product *binary;
    /* Flagged files are not backdated until the end, since the program is run through make. */
    bool stays_fresh;
    /* The first build has whet's flags, and is the only one. Cleaning up backdates what it wrote.
     */
    bool has_no_baseline;
    atomic_bool has_gain; /* A build won, so cleaning up keeps swapped files and debug info. */
    atomic_size_t count;
    /* The files that existed before the baseline build come first, sorted by path. */
    struct product items[PRODUCTS_MAX];

    /* Private to products.c and restore.c. */
    _Atomic enum products_phase phase;
    atomic_bool has_other_outputs; /* A build with flags also wrote files that are not products. */
    atomic_bool is_clean;
    size_t existing_count, path_bytes, stamp_count;
    uint64_t stamps[TREE_MAX_FILES]; /* Sorted hashes of each file's state before a build. */
    char paths[PRODUCTS_MAX_PATH_BYTES];
};

/* `folder` is borrowed. */
struct products *products_open(const char *folder, whet_error *err);
void products_close(struct products *products);

/* Lists the compiled files that exist already. `binary` is NULL if it is not yet known. */
bool products_before_baseline(struct products *products, const char *binary, whet_error *err);

/* Finds a file that products_before_baseline() listed, by its real path. NULL if there is none. */
struct product *products_find_existing(struct products *products, const char *path);

/* Backdates an existing file, so that the baseline build remakes it. */
void products_force(struct product *product);

/* Notes which existing files the baseline build rewrote, and gives the rest their times back. */
void products_settle_existing(struct products *products);

/* Whether the file was made or changed since the latest build began. Backdating is a change. */
bool products_was_written(const struct products *products, struct tree_file file);

/* Adds the compiled files that the baseline build created. */
bool products_after_baseline(struct products *products, whet_error *err);

/* Copies the baseline's products and `binary`, a real path, to the work folder. */
bool products_save(struct products *products, const char *binary, whet_error *err);

/* Backdates every product, so that the build remakes it. */
bool products_before_flagged_build(struct products *products, whet_error *err);

/* Marks what the build wrote as flagged, and backdates it. */
bool products_after_flagged_build(struct products *products, whet_error *err);

/* Backdates what builds with flags have written so far. A build may still be running. */
void products_backdate_flagged(struct products *products);

/* Whether the file is flagged, and the user has not changed it since the latest build. */
bool product_is_still_flagged(const struct product *product);

struct product_copy {
    char path[PATH_MAX];
};

/* Where the work folder keeps a product from the given build, such as "baseline". */
struct product_copy products_copy_path(const struct products *products,
                                       const struct product *product, const char *build);

/* Puts back the baseline's programs, apart from those that are swapped. */
bool products_restore_programs(struct products *products, whet_error *err);

/* Restores the user's tree once no command is running. It carries on after a failure, and reports
 * the last one. A second call does nothing. */
bool products_clean_up(struct products *products, whet_error *err);
