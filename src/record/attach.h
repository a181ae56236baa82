/* SPDX-License-Identifier: MIT
 * Opens a source of samples on running processes and on the descendants that they already have. */
#pragma once

#include "os/system.h"
#include "record/sources/source.h"

/* It starts zeroed, and must outlive the source and the options. Its members are private. */
struct attachment {
    id_list pids;
    const whet_warnings *warnings;
    whet_warnings each_once; /* Passes on to `warnings` what is not yet in `said`. */
    struct strings said;
};

/* As source_open(), but first adds the descendants to `options->pids`. */
struct source *attachment_open_source(struct attachment *attachment, struct record_options *options,
                                      const whet_warnings *warnings, whet_error *err);

void attachment_free(struct attachment *attachment);
