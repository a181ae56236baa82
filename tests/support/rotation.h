/* SPDX-License-Identifier: MIT
 * Rotating a recorder's file without the job that names the files. */
#pragma once

#include <stdio.h>

#include "record/recorder.h"

/* The finished file gets the name `path`. */
static inline bool rotate(struct recorder *recorder, const char *path, struct record_totals *totals,
                          whet_error *err)
{
    CLEANUP(record_file_close) struct record_file finished = {0};
    return recorder_rotate(recorder, &finished, totals, err) &&
           (rename(finished.path, path) == 0 || error_system(err, "%s", path)) &&
           recorder_begin(recorder, err);
}
