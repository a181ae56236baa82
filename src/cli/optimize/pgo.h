/* SPDX-License-Identifier: MIT
 * What the files of whet pgo share. */
#pragma once

#include "cli/command.h"
#include "pgo/pgo.h"

struct pgo_args {
    struct pgo_options options;
    struct words recordings, recorded_binaries;
    const char *load, *metric;
    unsigned mode;
    double measure_seconds;
    bool json, quiet, fails_without_gain;
};

/* The options' `conclude`. `context` is a struct pgo_args. */
int pgo_conclude(const void *context, const struct pgo_result *result, const whet_error *failure);
