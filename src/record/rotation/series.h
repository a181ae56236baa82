/* SPDX-License-Identifier: MIT
 * The names of a rotation's files. As with `perf record --switch-output`, the file that is being
 * written is OUTPUT, and a finished one is OUTPUT.TIMESTAMP: the time of its end, from the year to
 * hundredths of a second. The time is in UTC, so that the names sort all year round. */
#pragma once

#include "record/output_file.h"
#include "record/rotation/porter.h"

/* Set the first two members, and zero the rest. */
struct series {
    const struct record_options *options;
    const whet_warnings *warnings;

    char last_path[PATH_MAX]; /* Of the file that was finished last. */

    /* Private. */
    struct porter porter;
    char output[PATH_MAX - 1 - SHELF_STAMP_SIZE]; /* Absolute, and without symbolic links. */
};

/* It may fork, so call it before starting a thread. */
bool series_open(struct series *series, whet_error *err);

/* Call it before the first file gets its name. A file that a killed recorder left under that name
 * joins the series. */
bool series_begin(struct series *series, const struct record_file *first, whet_error *err);

/* Call it before each later file gets its name. */
void series_continue(const struct record_file *next);

/* Renames a finished file, and has it handed on. One that the user has renamed is left alone. */
bool series_add(struct series *series, const struct record_file *finished, whet_error *err);

/* Waits until the files have been handed on. */
void series_close(struct series *series);
