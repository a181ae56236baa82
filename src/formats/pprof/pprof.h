/* SPDX-License-Identifier: MIT
 * What the reader and the writer of pprof's profile.proto share. */
#pragma once

#include "formats/formats.h"

extern const struct format pprof_format;

/* pprof's values are integers. 12.5 is written as 1250 of the unit "e-2", shown as 1250e-2. */
#define PPROF_FRACTION_UNIT "e-"

/* The output is gzipped. Each shown event that was a pprof sample type becomes one again. */
bool pprof_write(const struct write_request *request, struct output *out, whet_error *err);
